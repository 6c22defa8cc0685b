//! Balls as NumPy `.npy` files, each of which holds one structured array of one dimension.
//!
//! ```text
//! \x93NUMPY, major and minor version, the header's length (u16; u32 from version 2)
//! {'descr': [('id', '<u8'), ('x', '<f8')], 'fortran_order': False, 'shape': (3,), }
//! the records, packed
//! ```

use std::{borrow::Cow, slice::ChunksExact};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, Serializer};

use crate::{
    BallId, Refusal,
    ball::Field,
    changes::BallChanges,
    limits::MAX_BALLS,
    parse,
    rows::{BallRow, BallTable},
    text::Label,
};

const MAGIC: &[u8] = b"\x93NUMPY";
/// The records start at a multiple of this many bytes.
const ALIGNMENT: usize = 64;
/// NumPy itself reads no longer header than this.
const MAX_HEADER_BYTES: usize = 10_000;
/// The largest whole number below which an `f64` holds every other one exactly.
const MAX_WHOLE: f64 = (1_u64 << 53) as f64;

pub fn is_array(message: &[u8]) -> bool {
    message.starts_with(MAGIC)
}

/// Appends the file for `table`. A colour is the number `0xrrggbb`.
pub(crate) fn write(table: &BallTable, file: &mut Vec<u8>) {
    let longest = || table.labels.values().map(|label| label.chars().count()).fold(1, usize::max);
    let type_of = |field: &Field| match field {
        Field::Id => ("<u8".to_owned(), 8),
        Field::Color => ("<u4".to_owned(), 4),
        Field::NearTerrain => ("|b1".to_owned(), 1),
        Field::Label => (format!("<U{}", longest()), 4 * longest()),
        _ => ("<f8".to_owned(), 8),
    };
    let (types, sizes): (Vec<_>, Vec<usize>) = table.fields.iter().map(type_of).unzip();
    let columns = table.fields.iter().zip(types).map(|(name, of)| format!("('{name}', '{of}')"));
    let columns = columns.collect::<Vec<_>>().join(", ");
    let header =
        format!("{{'descr': [{columns}], 'fortran_order': False, 'shape': ({},), }}", table.len);
    let before = MAGIC.len() + 4;
    let length = (before + header.len() + 1).next_multiple_of(ALIGNMENT) - before;
    let header = format!("{header:0$}\n", length - 1);
    file.extend([MAGIC, &[1, 0], &(length as u16).to_le_bytes(), header.as_bytes()].concat());

    let stride: usize = sizes.iter().sum();
    file.reserve_exact(stride * table.len);
    for rows in table.chunks() {
        let mut start = file.len();
        file.resize(start + stride * rows.len(), 0);
        for (&field, size) in table.fields.iter().zip(&sizes) {
            let cells = (&mut file[start..], stride);
            match field {
                Field::Id => fill(cells, &rows, |row| row.id.0.to_le_bytes()),
                Field::Color => fill(cells, &rows, |row| row.color.0.to_le_bytes()),
                Field::NearTerrain => fill(cells, &rows, |row| [row.near_terrain.into()]),
                Field::Label => {
                    for (cell, row) in cells.0.chunks_mut(stride).zip(&rows) {
                        let label = table.labels.get(&row.id).map_or("", |label| label);
                        let bytes = label.chars().flat_map(|c| u32::from(c).to_le_bytes());
                        cell.iter_mut().zip(bytes).for_each(|(to, byte)| *to = byte);
                    }
                }
                _ => fill(cells, &rows, |row| row.get(field).to_le_bytes()),
            }
            start += size;
        }
    }
}

/// Writes the `bytes` of each of `rows` into `cells`, a `stride` apart.
#[inline(always)]
fn fill<const N: usize>(
    (cells, stride): (&mut [u8], usize),
    rows: &[BallRow],
    bytes: impl Fn(&BallRow) -> [u8; N],
) {
    for (index, row) in rows.iter().enumerate() {
        cells[index * stride..][..N].copy_from_slice(&bytes(row));
    }
}

/// A file of changes to balls. It has an `id` for each, and every value is within its range.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct EditArray {
    file: Bytes,
    pub(crate) changes: BallChanges,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Column {
    field: Field,
    /// Where it is in a record, and its length.
    offset: usize,
    size: usize,
    /// NumPy's letter for its type: `f`, `i`, `u`, `b`, or `U` for text.
    kind: u8,
    is_big_endian: bool,
}

#[derive(Deserialize)]
struct Header {
    descr: Vec<(String, String)>,
    shape: [usize; 1],
}

impl Header {
    /// The header of the file, and where its records start.
    fn read(file: &[u8]) -> Option<(Self, usize)> {
        let (length, rest) = match file.strip_prefix(MAGIC)? {
            [1, _, a, b, rest @ ..] => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
            [2 | 3, _, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
            _ => return None,
        };
        let text = rest.get(..length as usize).filter(|text| text.len() <= MAX_HEADER_BYTES)?;
        // What NumPy writes is a Python literal, which differs from JSON only in these ways.
        let literal: String = str::from_utf8(text).ok()?.split_whitespace().collect();
        let differences = [("'", "\""), ("(", "["), (")", "]"), (",]", "]"), (",}", "}")];
        let json = differences.iter().fold(literal, |text, (from, to)| text.replace(from, to));
        let header = serde_json::from_str(&json.replace("False", "0").replace("True", "1"));
        Some((header.ok()?, file.len() - rest.len() + text.len()))
    }
}

impl EditArray {
    pub fn parse(file: Bytes) -> Result<Self, Refusal> {
        let (Header { descr, shape: [count] }, start) = Header::read(&file).ok_or_else(|| {
            Refusal::invalid(
                "an array must be a .npy file of one dimension, with named fields such as id and vx",
            )
        })?;
        let (mut columns, mut stride) = (Vec::<Column>::new(), 0);
        for (name, code) in descr {
            let unreadable = || {
                let (name, code) = (parse::quote(&name), parse::quote(&code));
                Refusal::invalid(format!("the array's field {name} cannot have the type {code}"))
            };
            let (order, kind, size) = split_type(&code).ok_or_else(unreadable)?;
            // A field with no name is padding.
            if !name.is_empty() {
                let field: Field = name
                    .parse()
                    .map_err(|must| Refusal::invalid(format!("an array's field {must}")))?;
                let column =
                    Column { field, offset: stride, size, kind, is_big_endian: order == b'>' };
                if columns.iter().any(|earlier| earlier.field == field) {
                    return Err(Refusal::invalid(format!("the array has {field} twice")));
                }
                columns.push(column.is_readable().then_some(column).ok_or_else(unreadable)?);
            }
            stride += size;
        }
        if !columns.iter().any(|column| column.field == Field::Id) {
            return Err(Refusal::invalid("an array must have id among its fields"));
        } else if count > MAX_BALLS {
            return Err(Refusal::limit(format!("an array has at most {MAX_BALLS} rows")));
        } else if count.checked_mul(stride) != Some(file.len() - start) {
            return Err(Refusal::invalid(format!(
                "the array's header promises {count} rows of {stride} bytes, and {} bytes follow",
                file.len() - start
            )));
        }
        let (records, mut changes) = (file[start..].chunks_exact(stride), BallChanges::default());
        // The ids come first, since labels go by them.
        columns.sort_by_key(|column| column.field != Field::Id);
        for column in columns {
            match column.field {
                Field::Id => {
                    let ids = column.numbers(records.clone())?.into_iter();
                    changes.ids = ids.map(|id| BallId(id as u64)).collect();
                }
                Field::Label => {
                    let labels = column.labels(records.clone())?.into_iter().map(Some);
                    changes.labels = changes.ids.iter().copied().zip(labels).collect();
                }
                Field::NearTerrain => {}
                field => changes.columns.push((field, column.numbers(records.clone())?)),
            }
        }
        Ok(Self { file, changes })
    }
}

/// The byte order, the kind and the size in bytes of a type such as `<f8`.
fn split_type(code: &str) -> Option<(u8, u8, usize)> {
    let (&[order, kind], count) = code.as_bytes().split_first_chunk()?;
    let count = usize::from(str::from_utf8(count).ok()?.parse::<u16>().ok()?);
    Some((order, kind, if kind == b'U' { 4 * count } else { count }))
}

impl Column {
    fn is_readable(&self) -> bool {
        match (self.kind, self.size) {
            (b'U', _) => self.field == Field::Label,
            (b'f', 4 | 8) | (b'i' | b'u', 1 | 2 | 4 | 8) | (b'b', 1) => self.field != Field::Label,
            _ => false,
        }
    }

    /// Its value in each of `records`, checked against the field's range.
    fn numbers(&self, records: ChunksExact<u8>) -> Result<Vec<f64>, Refusal> {
        let values = match (self.kind, self.size) {
            (b'f', 8) => self.decode(records, f64::from_le_bytes),
            (b'f', _) => self.decode(records, |bytes| f32::from_le_bytes(bytes).into()),
            (b'i', 8) => self.decode(records, |bytes| i64::from_le_bytes(bytes) as f64),
            (b'i', 4) => self.decode(records, |bytes| i32::from_le_bytes(bytes).into()),
            (b'i', 2) => self.decode(records, |bytes| i16::from_le_bytes(bytes).into()),
            (b'i', _) => self.decode(records, |bytes| i8::from_le_bytes(bytes).into()),
            (_, 8) => self.decode(records, |bytes| u64::from_le_bytes(bytes) as f64),
            (_, 4) => self.decode(records, |bytes| u32::from_le_bytes(bytes).into()),
            (_, 2) => self.decode(records, |bytes| u16::from_le_bytes(bytes).into()),
            _ => self.decode(records, |[byte]| byte.into()),
        };
        let (range, is_whole) = match self.field {
            Field::Id => (0.0..=MAX_WHOLE, true),
            Field::Color => (0.0..=f64::from(0xff_ffff), true),
            field => (field.range().unwrap_or(f64::MIN..=f64::MAX), false),
        };
        let is_valid =
            |&value: &f64| range.contains(&value) && (!is_whole || value == value as i64 as f64);
        let Some(index) = values.iter().position(|value| !is_valid(value)) else {
            return Ok(values);
        };
        let ((min, max), value) = (range.into_inner(), values[index]);
        let whole = if is_whole { "a whole number " } else { "" };
        Err(self.refusal(index, &format!("must be {whole}between {min} and {max}, got {value}")))
    }

    fn decode<const N: usize>(
        &self,
        records: ChunksExact<u8>,
        from_le_bytes: impl Fn([u8; N]) -> f64,
    ) -> Vec<f64> {
        records.map(|record| from_le_bytes(self.le_bytes(&record[self.offset..]))).collect()
    }

    /// The first `N` of `bytes`, with the least significant first.
    fn le_bytes<const N: usize>(&self, bytes: &[u8]) -> [u8; N] {
        let mut own = *bytes.first_chunk().expect("a record holds all of its columns");
        if self.is_big_endian {
            own.reverse();
        }
        own
    }

    fn labels(&self, records: ChunksExact<u8>) -> Result<Vec<Label>, Refusal> {
        let label = |(index, record): (usize, &[u8])| {
            let codes = record[self.offset..][..self.size].chunks(4);
            let codes = codes.map(|code| u32::from_le_bytes(self.le_bytes(code)));
            let character = |code| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
            let text: String = codes.take_while(|&code| code != 0).map(character).collect();
            Label::try_from(text).map_err(|must| self.refusal(index, &must))
        };
        records.enumerate().map(label).collect()
    }

    fn refusal(&self, index: usize, must: &str) -> Refusal {
        parse::refusal(&format!("array[{index}].{}", self.field), must)
    }
}

impl TryFrom<String> for EditArray {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let file = BASE64_STANDARD.decode(text).map_err(|error| format!("must be base64: {error}"));
        Self::parse(file?.into()).map_err(|refusal| refusal.message)
    }
}

impl Serialize for EditArray {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&BASE64_STANDARD.encode(&self.file))
    }
}

impl JsonSchema for EditArray {
    fn schema_name() -> Cow<'static, str> {
        "EditArray".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "contentEncoding": "base64" })
    }
}
