//! Many balls at once, as plain numbers: what `get` lists.

use std::{
    fmt,
    ops::{Range, RangeInclusive},
};

use serde::{Serialize, Serializer};

use crate::{
    BallId, Color,
    ball::{BallFields, Field},
    quantity::{Angle, Coordinate, Drag, Mass, Radius, Spin, Velocity},
    stream::Table,
    text::Label,
};

/// Rows are fetched this many at a time. The balls are scattered in memory, and a short loop lets
/// the processor fetch many at once.
const CHUNK_ROWS: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FieldSet(u16);

impl FieldSet {
    pub fn contains(self, field: Field) -> bool {
        self.0 >> field as u16 & 1 == 1
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn insert(&mut self, field: Field) {
        self.0 |= 1 << field as u16;
    }
}

impl FromIterator<Field> for FieldSet {
    fn from_iter<I: IntoIterator<Item = Field>>(fields: I) -> Self {
        Self(fields.into_iter().fold(0, |set, field| set | 1 << field as u16))
    }
}

/// Makes [`BallRow`] from a table of the fields that are real numbers.
macro_rules! ball_row {
    ($($name:ident: $field:ident, $quantity:ident;)+) => {
        /// A ball without its label. Apart from `id`, only what is in `fields` has a meaning.
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct BallRow {
            pub fields: FieldSet,
            pub id: BallId,
            $(pub $name: f64,)+
            pub color: Color,
            pub near_terrain: bool,
        }

        impl Field {
            /// Whether it is a real number or a colour, which is a number in arrays.
            pub(crate) fn is_number(self) -> bool {
                self == Self::Color || self.range().is_some()
            }

            /// The values that it may have, if it is a real number.
            pub(crate) fn range(self) -> Option<RangeInclusive<f64>> {
                match self {
                    $(Self::$field => Some($quantity::RANGE),)+
                    Self::Id | Self::Color | Self::Label | Self::NearTerrain => None,
                }
            }
        }

        impl BallRow {
            pub fn new(id: BallId, given: &BallFields) -> Self {
                let mut row = Self { id, ..Self::default() };
                $(given.$name.into_iter().for_each(|value| row.set(Field::$field, value.0));)+
                given.color.into_iter().for_each(|color| row.set_color(color));
                row
            }

            pub fn to_fields(&self, label: Option<Label>) -> BallFields {
                let has = |field| self.fields.contains(field);
                BallFields {
                    id: has(Field::Id).then_some(self.id),
                    $($name: has(Field::$field).then_some($quantity(self.$name)),)+
                    color: has(Field::Color).then_some(self.color),
                    label,
                    near_terrain: has(Field::NearTerrain).then_some(self.near_terrain),
                }
            }

            /// Takes over what an `edit` with `change` would.
            pub fn overwrite(&mut self, change: &Self) {
                $(if change.fields.contains(Field::$field) {
                    self.set(Field::$field, change.$name);
                })+
                if change.fields.contains(Field::Color) {
                    self.set_color(change.color);
                }
            }

            /// The value of `field`, which is 0 unless that is a number.
            #[inline]
            pub(crate) fn get(&self, field: Field) -> f64 {
                match field {
                    $(Field::$field => self.$name,)+
                    Field::Color => self.color.0.into(),
                    Field::Id | Field::Label | Field::NearTerrain => 0.0,
                }
            }

            /// Does nothing unless `field` is a real number.
            fn set(&mut self, field: Field, value: f64) {
                match field {
                    $(Field::$field => self.$name = value,)+
                    Field::Id | Field::Color | Field::Label | Field::NearTerrain => return,
                }
                self.fields.insert(field);
            }

            fn set_color(&mut self, color: Color) {
                self.color = color;
                self.fields.insert(Field::Color);
            }
        }
    };
}

ball_row! {
    x: X, Coordinate;
    y: Y, Coordinate;
    vx: Vx, Velocity;
    vy: Vy, Velocity;
    angle: Angle, Angle;
    spin: Spin, Spin;
    radius: Radius, Radius;
    mass: Mass, Mass;
    drag: Drag, Drag;
}

/// A list of balls whose rows are fetched only as they are written.
pub struct BallTable {
    /// The columns, without repeats.
    pub fields: Vec<Field>,
    pub len: usize,
    rows: Box<dyn Fn(Range<usize>) -> Vec<BallRow> + Send>,
    pub labels: Table<BallId, Label>,
}

impl BallTable {
    /// `row` gives each of `len` rows by its index.
    pub fn new(
        (fields, labels): (Vec<Field>, Table<BallId, Label>),
        len: usize,
        row: impl Fn(usize) -> BallRow + Send + 'static,
    ) -> Self {
        Self { fields, len, rows: Box::new(move |indices| indices.map(&row).collect()), labels }
    }

    pub(crate) fn chunks(&self) -> impl Iterator<Item = Vec<BallRow>> {
        let chunk = |first: usize| (self.rows)(first..self.len.min(first + CHUNK_ROWS));
        (0..self.len).step_by(CHUNK_ROWS).map(chunk)
    }

    pub fn to_list(&self) -> impl Iterator<Item = BallFields> {
        let label = |row: &BallRow| {
            self.labels.get(&row.id).filter(|_| row.fields.contains(Field::Label)).cloned()
        };
        self.chunks().flatten().map(move |row| row.to_fields(label(&row)))
    }
}

impl fmt::Debug for BallTable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?} of {} balls", self.fields, self.len)
    }
}

impl Serialize for BallTable {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.to_list())
    }
}
