//! A Thrift struct taken apart one level deep, so that fields can be dropped or replaced and the rest copied.

use std::borrow::Cow;
use std::io;

use super::thrift::{Kind, Thrift};

/// The fields of one struct, in the order of their ids.
#[derive(Default)]
pub(crate) struct Fields<'a>(Vec<Field<'a>>);

struct Field<'a> {
    id: i64,
    kind: Kind,
    value: Cow<'a, [u8]>,
}

impl<'a> Fields<'a> {
    /// Reads the struct at the start of `bytes`.
    pub fn parse(bytes: &'a [u8]) -> io::Result<Self> {
        let mut fields = Vec::new();
        Thrift::new(bytes).fields(|thrift, id, kind| {
            let start = thrift.position as usize;
            thrift.skip(kind)?;
            let value = Cow::Borrowed(&bytes[start..thrift.position as usize]);
            fields.push(Field { id, kind, value });
            Ok(())
        })?;
        Ok(Self(fields))
    }

    fn get(&self, id: i64) -> Option<&Field<'a>> {
        self.0.iter().find(|field| field.id == id)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn integer(&self, id: i64) -> Option<i64> {
        Thrift::new(self.get(id)?.value.as_ref()).integer().ok()
    }

    /// The items of a list of integers. There are none if the field is absent.
    pub fn integers(&self, id: i64) -> io::Result<Vec<i64>> {
        let Some(field) = self.get(id) else {
            return Ok(Vec::new());
        };
        let mut thrift = Thrift::new(field.value.as_ref());
        let (count, _) = thrift.list()?;
        (0..count).map(|_| thrift.integer()).collect()
    }

    pub fn retain(&mut self, keep: impl Fn(i64) -> bool) {
        self.0.retain(|field| keep(field.id));
    }

    fn set(&mut self, id: i64, kind: Kind, value: Vec<u8>) {
        self.retain(|other| other != id);
        let position = self.0.partition_point(|field| field.id < id);
        let value = Cow::Owned(value);
        self.0.insert(position, Field { id, kind, value });
    }

    pub fn set_integer(&mut self, id: i64, kind: Kind, integer: i64) {
        let mut value = Vec::new();
        write_integer(integer, &mut value);
        self.set(id, kind, value);
    }

    pub fn set_integers(&mut self, id: i64, integers: &[i64]) {
        let mut value = list_header(integers.len(), Kind::I32);
        for integer in integers {
            write_integer(*integer, &mut value);
        }
        self.set(id, Kind::LIST, value);
    }

    /// Thrift has two numbers for the type of a list of booleans. This gives the list in the field `id` the one that Java writes.
    pub fn set_boolean_list_type(&mut self, id: i64) {
        for field in self.0.iter_mut().filter(|field| field.id == id) {
            if let Some(header) = field.value.to_mut().first_mut() {
                *header = *header & 0xf0 | Kind::TRUE.0;
            }
        }
    }

    pub fn set_struct(&mut self, id: i64, fields: &Fields) {
        let mut value = Vec::new();
        fields.write(&mut value);
        self.set(id, Kind::STRUCT, value);
    }

    pub fn set_structs(&mut self, id: i64, structs: &[Fields]) {
        let mut value = list_header(structs.len(), Kind::STRUCT);
        for fields in structs {
            fields.write(&mut value);
        }
        self.set(id, Kind::LIST, value);
    }

    /// Lets `edit` change the struct in the field `id`, or each struct if the field is a list of them.
    pub fn edit(
        &mut self,
        id: i64,
        mut edit: impl FnMut(&mut Fields) -> io::Result<()>,
    ) -> io::Result<()> {
        let Some(field) = self.0.iter_mut().find(|field| field.id == id) else {
            return Ok(());
        };
        let mut thrift = Thrift::new(field.value.as_ref());
        let count = if field.kind == Kind::LIST {
            thrift.list()?.0
        } else {
            1
        };
        let mut edited = field.value[..thrift.position as usize].to_vec();
        for _ in 0..count {
            let mut fields = Fields::parse(&field.value[thrift.position as usize..])?;
            thrift.skip(Kind::STRUCT)?;
            edit(&mut fields)?;
            fields.write(&mut edited);
        }
        field.value = Cow::Owned(edited);
        Ok(())
    }

    pub fn write(&self, output: &mut Vec<u8>) {
        let mut previous = 0;
        for Field { id, kind, value } in &self.0 {
            if let step @ 1..=15 = id - previous {
                output.push((step as u8) << 4 | kind.0);
            } else {
                output.push(kind.0);
                write_integer(*id, output);
            }
            output.extend_from_slice(value);
            previous = *id;
        }
        output.push(0);
    }
}

fn list_header(count: usize, kind: Kind) -> Vec<u8> {
    let mut header = vec![(count.min(15) as u8) << 4 | kind.0];
    if count >= 15 {
        write_varint(count as u64, &mut header);
    }
    header
}

fn write_integer(integer: i64, output: &mut Vec<u8>) {
    let zigzag = (integer << 1) ^ (integer >> 63);
    write_varint(zigzag.cast_unsigned(), output);
}

/// Seven bits a byte, the lowest first. Parquet's run headers have the same form.
pub(crate) fn write_varint(mut value: u64, output: &mut Vec<u8>) {
    while value >= 0x80 {
        output.push(value as u8 | 0x80);
        value >>= 7;
    }
    output.push(value as u8);
}
