//! Splits numbers into byte planes, so that each plane gets a frequency model of its own.

use serde::{Deserialize, Serialize};

use super::{DecodeError, entropy::PackedBytes};

/// The planes of a list of numbers, lowest byte first. High planes of zeros are left out.
#[derive(Serialize, Deserialize)]
pub(super) struct BytePlanes(Vec<PackedBytes>);

impl BytePlanes {
    pub fn pack(values: impl Iterator<Item = u64>) -> Self {
        let values: Vec<u64> = values.collect();
        let bits = u64::BITS - values.iter().fold(0, |any, value| any | value).leading_zeros();
        let plane = |shift: u32| values.iter().map(|v| (v >> shift) as u8).collect::<Vec<_>>();
        Self((0..bits).step_by(8).map(|shift| PackedBytes::pack(&plane(shift))).collect())
    }

    pub fn unpack(&self, count: usize) -> Result<Vec<u64>, DecodeError> {
        let mut values = vec![0; count];
        for (plane, shift) in self.0.iter().zip((0..u64::BITS).step_by(8)) {
            for (value, byte) in values.iter_mut().zip(plane.unpack(count)?) {
                *value |= u64::from(byte) << shift;
            }
        }
        Ok(values)
    }
}

/// ZigZag coding: 0, −1, 1, −2, … become 0, 1, 2, 3, …, so that numbers near zero stay small.
pub(super) fn zigzag(value: i32) -> u32 {
    ((value << 1) ^ (value >> 31)) as u32
}

pub(super) fn unzigzag(value: u32) -> i32 {
    (value >> 1) as i32 ^ -((value & 1) as i32)
}

/// Signed pairs, with each axis in its own planes.
#[derive(Serialize, Deserialize)]
pub(super) struct PackedPairs([BytePlanes; 2]);

impl PackedPairs {
    pub fn pack(pairs: &[[i32; 2]]) -> Self {
        Self(
            [0, 1].map(|axis| BytePlanes::pack(pairs.iter().map(|pair| zigzag(pair[axis]).into()))),
        )
    }

    pub fn unpack(&self, count: usize) -> Result<Vec<[i32; 2]>, DecodeError> {
        let (xs, ys) = (self.0[0].unpack(count)?, self.0[1].unpack(count)?);
        Ok(xs.into_iter().zip(ys).map(|(x, y)| [unzigzag(x as u32), unzigzag(y as u32)]).collect())
    }
}

/// Strictly increasing ids, delta-coded as the gaps between them.
#[derive(Serialize, Deserialize)]
pub(super) struct SortedIds {
    count: usize,
    first: u64,
    gaps: BytePlanes,
}

impl SortedIds {
    pub fn pack(values: &[u64]) -> Self {
        let gaps = BytePlanes::pack(values.windows(2).map(|pair| pair[1] - pair[0] - 1));
        Self { count: values.len(), first: values.first().copied().unwrap_or(0), gaps }
    }

    pub fn pack_indices(indices: &[u32]) -> Self {
        Self::pack(&indices.iter().map(|&index| index.into()).collect::<Vec<_>>())
    }

    /// The ids as indices into a list of this `length`.
    pub fn unpack_indices(&self, length: usize) -> Result<Vec<u32>, DecodeError> {
        let indices = self.unpack()?;
        if indices.last().is_some_and(|&last| last >= length as u64) {
            return Err(DecodeError::Malformed("no such ball"));
        }
        Ok(indices.into_iter().map(|index| index as u32).collect())
    }

    pub fn unpack(&self) -> Result<Vec<u64>, DecodeError> {
        if self.count > crate::limits::MAX_BALLS {
            return Err(DecodeError::Malformed("too many balls"));
        }
        let mut values = Vec::with_capacity(self.count);
        let mut value = self.first;
        values.extend((self.count > 0).then_some(value));
        for gap in self.gaps.unpack(self.count.saturating_sub(1))? {
            let next = value.checked_add(gap).and_then(|value| value.checked_add(1));
            value = next.ok_or(DecodeError::Malformed("an id overflows"))?;
            values.push(value);
        }
        Ok(values)
    }
}
