//! Looks up the dictionary indices of a page, which are in Parquet's hybrid of bit-packed and run-length encoding.

/// Eight indices are packed together, and take as many bytes as one has bits.
pub(super) const GROUP: usize = 8;
/// A group of the greatest width fits into this many bytes, with room for the last four-byte load.
const WINDOW: usize = 32;

type Unpack<T> = fn(&[u8], &[T], &mut [[T; GROUP]]) -> Option<()>;

/// Fills the start of `values` with at most `count` entries of `dictionary`, and returns how many. `values` has room for one
/// more group. `None` if an index lies beyond the dictionary or the bytes end early, on which `parquet` has the last word.
pub(super) fn look_up<T: Copy>(
    encoded: &[u8],
    dictionary: &[T],
    count: usize,
    values: &mut [T],
) -> Option<usize> {
    let (&width, mut rest) = encoded.split_first()?;
    let width = usize::from(width);
    let unpack = unpacker(width)?;
    let mut done = 0;
    while done < count && !rest.is_empty() {
        let header = run_header(&mut rest)?;
        let length = header / 2;
        if header % 2 == 1 {
            let groups = length.min((count - done).div_ceil(GROUP));
            rest.get(..groups * width)?;
            unpack(
                rest,
                dictionary,
                values
                    .get_mut(done..done + groups * GROUP)?
                    .as_chunks_mut()
                    .0,
            )?;
            rest = &rest[groups * width..];
            done += groups * GROUP;
        } else if length > 0 {
            let index;
            (index, rest) = rest.split_at_checked(width.div_ceil(8))?;
            let index = index
                .iter()
                .rfold(0, |index, byte| index << 8 | usize::from(*byte));
            let end = count.min(done.saturating_add(length));
            values.get_mut(done..end)?.fill(*dictionary.get(index)?);
            done = end;
        } else {
            // Some writers pad a page with zeros.
            break;
        }
    }
    Some(done.min(count))
}

/// A varint of at most 28 bits.
fn run_header(bytes: &mut &[u8]) -> Option<usize> {
    let mut header = 0;
    for shift in [0, 7, 14, 21] {
        let byte = *bytes.split_off_first()?;
        header |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(header);
        }
    }
    None
}

/// With a constant width, each shift is one too. A dictionary of 1 MiB, which is where writers stop, needs at most 18 bits.
fn unpacker<T: Copy>(width: usize) -> Option<Unpack<T>> {
    macro_rules! of_widths {
        ($($width:literal)*) => { [$(unpack::<T, $width> as Unpack<T>),*] };
    }
    of_widths!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20)
        .get(width.checked_sub(1)?)
        .copied()
}

/// `packed` has all the groups, and may go on behind them.
fn unpack<T: Copy, const WIDTH: usize>(
    mut packed: &[u8],
    dictionary: &[T],
    groups: &mut [[T; GROUP]],
) -> Option<()> {
    let mut padded = [0; WINDOW];
    for group in groups {
        let window = match packed.first_chunk::<WINDOW>() {
            Some(window) => window,
            None => {
                padded[..packed.len()].copy_from_slice(packed);
                &padded
            }
        };
        for (position, value) in group.iter_mut().enumerate() {
            let bit = position * WIDTH;
            let word = u32::from_le_bytes(*window[bit / 8..].first_chunk()?);
            *value = *dictionary.get((word >> (bit % 8)) as usize & ((1 << WIDTH) - 1))?;
        }
        packed = packed.get(WIDTH..)?;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The indices that `encoded` holds by the specification, bit by bit, as far as its runs are whole.
    fn by_the_specification(encoded: &[u8], count: usize) -> Vec<usize> {
        let (width, mut rest) = (usize::from(encoded[0]), &encoded[1..]);
        let bit = |bytes: &[u8], at: usize| {
            bytes
                .get(at / 8)
                .map(|byte| usize::from(byte >> (at % 8) & 1))
        };
        let bits = |bytes: &[u8], start: usize, width: usize| {
            (0..width)
                .map(|n| Some(bit(bytes, start + n)? << n))
                .sum::<Option<usize>>()
        };
        let mut indices = Vec::new();
        while let Some(header @ 1..) = run_header(&mut rest).filter(|_| indices.len() < count) {
            let mut length = width.div_ceil(8);
            if header % 2 == 1 {
                indices.extend((0..header / 2 * 8).map_while(|n| bits(rest, n * width, width)));
                length = header / 2 * width;
            } else if let Some(index) = bits(rest, 0, length * 8) {
                indices.extend(std::iter::repeat_n(index, count.min(header / 2)));
            }
            rest = rest.get(length..).unwrap_or_default();
        }
        indices.truncate(count);
        indices
    }

    #[test]
    fn sound_and_damaged_pages_of_every_width_give_the_right_values_or_none() {
        let dictionary: Vec<usize> = (0..1 << 20).collect();
        let mut random = fastrand::Rng::with_seed(40);
        for round in 0..4000 {
            let width = 1 + round % 20;
            let mut encoded = vec![width as u8];
            for _ in 0..random.usize(1..6) {
                let length = random.usize(1..20);
                if random.bool() {
                    encoded.push(length as u8 * 2 + 1);
                    encoded.extend((0..length * width).map(|_| random.u8(..)));
                } else {
                    encoded.push(length as u8 * 2);
                    encoded.extend(&random.usize(..1 << width).to_le_bytes()[..width.div_ceil(8)]);
                }
            }
            let (mut entries, count, is_sound) = (1 << width, random.usize(1..600), random.bool());
            if !is_sound {
                entries = random.usize(entries / 2..=entries);
                let position = random.usize(1..encoded.len());
                encoded[position] = random.u8(..);
                encoded.truncate(random.usize(position..=encoded.len()));
            }
            let mut values = vec![usize::MAX; count + GROUP];
            match look_up(&encoded, &dictionary[..entries], count, &mut values) {
                Some(found) => {
                    assert_eq!(
                        values[..found],
                        by_the_specification(&encoded, count),
                        "round {round}"
                    );
                    assert!(values[..found].iter().all(|index| *index < entries));
                }
                None => assert!(!is_sound, "round {round}"),
            }
        }
    }
}
