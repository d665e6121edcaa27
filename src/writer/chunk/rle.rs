//! Parquet's hybrid of run-length encoding and bit-packing, for levels and dictionary indices.

use crate::footer::thrift_fields::write_varint;

/// Values are packed in groups of this many, and a shorter run is not worth its header.
const GROUP: usize = 8;
/// parquet-mr never packs more in one run, so that its header takes one byte.
const MOST_GROUPS_IN_A_RUN: usize = 63;

/// The bits that hold every number up to `greatest`.
pub(super) fn width_of(greatest: u32) -> u32 {
    u32::BITS - greatest.leading_zeros()
}

/// Appends `values`, each of which fits `width` bits.
pub(super) fn encode<T: Copy + Eq + Into<u32>>(mut values: &[T], width: u32, output: &mut Vec<u8>) {
    while let Some(first) = values.first() {
        let (groups, rest) = values.as_chunks::<GROUP>();
        let is_run = |group: &[T; GROUP]| group[0] == group[7] && *group == [group[0]; GROUP];
        let mixed = groups
            .iter()
            .take(MOST_GROUPS_IN_A_RUN)
            .take_while(|group| !is_run(group))
            .count();
        if groups.is_empty() {
            let mut padded = [*first; GROUP];
            padded[..rest.len()].copy_from_slice(rest);
            return pack(&[padded], width, output);
        }
        if mixed > 0 {
            pack(&groups[..mixed], width, output);
            values = &values[mixed * GROUP..];
            continue;
        }
        let whole = GROUP
            * groups
                .iter()
                .take_while(|group| **group == [*first; GROUP])
                .count();
        let length = whole
            + values[whole..]
                .iter()
                .take_while(|value| *value == first)
                .count();
        repeat((*first).into(), length, width, output);
        values = &values[length..];
    }
}

/// Appends a run of one value.
pub(super) fn repeat(value: u32, length: usize, width: u32, output: &mut Vec<u8>) {
    write_varint((length as u64) << 1, output);
    output.extend_from_slice(&value.to_le_bytes()[..width.div_ceil(8) as usize]);
}

/// A group takes `width` bytes. Each is written as a whole word, whose spare bytes the next one overwrites.
fn pack<T: Copy + Into<u32>>(groups: &[[T; GROUP]], width: u32, output: &mut Vec<u8>) {
    const SPARE_BYTES: usize = 32;
    write_varint((groups.len() as u64) << 1 | 1, output);
    let start = output.len();
    let end = start + groups.len() * width as usize;
    output.resize(end + SPARE_BYTES, 0);
    for (number, group) in groups.iter().enumerate() {
        let bytes = &mut output[start + number * width as usize..][..SPARE_BYTES];
        let [a, b, c, d, e, f, g, h] = group.map(|value| u64::from(value.into()));
        let pairs = [
            a | b << width,
            c | d << width,
            e | f << width,
            g | h << width,
        ];
        if width <= 16 {
            let low = pairs[0] | pairs[1] << (2 * width);
            let high = pairs[2] | pairs[3] << (2 * width);
            let all = u128::from(low) | u128::from(high) << (4 * width);
            bytes[..16].copy_from_slice(&all.to_le_bytes());
        } else {
            let low = u128::from(pairs[0]) | u128::from(pairs[1]) << (2 * width);
            let high = u128::from(pairs[2]) | u128::from(pairs[3]) << (2 * width);
            let first = low | high.unbounded_shl(4 * width);
            bytes[..16].copy_from_slice(&first.to_le_bytes());
            bytes[16..].copy_from_slice(&(high >> (128 - 4 * width)).to_le_bytes());
        }
    }
    output.truncate(end);
}
