//! Compression. Numbers are split into planes of like bytes, and each gets its own zstd frame
//! and so its own Huffman table.

use std::io::Read;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::DecodeError;

#[derive(Serialize, Deserialize)]
pub(super) enum Packed {
    /// The commonest plane, and the cheapest on both ends.
    Zeros(usize),
    Raw(Bytes),
    Zstd(Bytes),
}

impl Packed {
    #[cfg(not(target_arch = "wasm32"))]
    pub fn pack(plane: &[u8]) -> Self {
        use std::cell::RefCell;

        use zstd::{bulk::Compressor, zstd_safe::CParameter};

        thread_local! {
            // Residuals are noise: short matches cost more than they save, and decode slowly.
            static ZSTD: RefCell<Compressor<'static>> = RefCell::new({
                let mut zstd = Compressor::new(1).expect("level 1 exists");
                zstd.set_parameter(CParameter::MinMatch(7)).expect("within zstd's range");
                zstd
            });
        }
        if plane.iter().fold(0, |any, byte| any | byte) == 0 {
            return Self::Zeros(plane.len());
        }
        match ZSTD.with_borrow_mut(|zstd| zstd.compress(plane)) {
            Ok(frame) if frame.len() < plane.len() => Self::Zstd(frame.into()),
            _ => Self::Raw(Bytes::copy_from_slice(plane)),
        }
    }

    pub fn unpack_at_most(&self, limit: usize) -> Result<Vec<u8>, DecodeError> {
        let too_long = DecodeError::Malformed("a plane is too long");
        let plane = match self {
            Self::Zeros(length) if *length > limit => return Err(too_long),
            Self::Zeros(length) => vec![0; *length],
            Self::Raw(bytes) => bytes.to_vec(),
            Self::Zstd(frame) => {
                let damaged = DecodeError::Malformed("a plane does not decompress");
                let zstd = ruzstd::decoding::StreamingDecoder::new(&frame[..]);
                let mut plane = Vec::with_capacity(limit.min(4 * frame.len()));
                let mut zstd = zstd.map_err(|_| damaged.clone())?.take(limit as u64 + 1);
                zstd.read_to_end(&mut plane).map_err(|_| damaged)?;
                plane
            }
        };
        if plane.len() > limit { Err(too_long) } else { Ok(plane) }
    }

    pub fn unpack(&self, length: usize) -> Result<Vec<u8>, DecodeError> {
        Some(self.unpack_at_most(length)?)
            .filter(|plane| plane.len() == length)
            .ok_or(DecodeError::Malformed("a plane is too short"))
    }
}

/// Numbers, low planes first. Planes of zeros at the end are left out.
#[derive(Serialize, Deserialize)]
pub(super) struct Planes(Vec<Packed>);

impl Planes {
    #[cfg(not(target_arch = "wasm32"))]
    pub fn pack(values: impl Iterator<Item = u64>) -> Self {
        let values: Vec<u64> = values.collect();
        let bits = u64::BITS - values.iter().fold(0, |any, value| any | value).leading_zeros();
        let plane = |shift: u32| values.iter().map(|v| (v >> shift) as u8).collect::<Vec<_>>();
        Self((0..bits).step_by(8).map(|shift| Packed::pack(&plane(shift))).collect())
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

/// Signed pairs, with each axis in its own planes.
#[derive(Serialize, Deserialize)]
pub(super) struct Pairs([Planes; 2]);

impl Pairs {
    #[cfg(not(target_arch = "wasm32"))]
    pub fn pack(pairs: &[[i32; 2]]) -> Self {
        // Zigzag, so that small numbers of either sign leave the high planes empty.
        let fold = |value: i32| u64::from(((value << 1) ^ (value >> 31)) as u32);
        Self([0, 1].map(|axis| Planes::pack(pairs.iter().map(|pair| fold(pair[axis])))))
    }

    pub fn unpack(&self, count: usize) -> Result<Vec<[i32; 2]>, DecodeError> {
        let unfold = |value: u64| (value >> 1) as i32 ^ -((value & 1) as i32);
        let (xs, ys) = (self.0[0].unpack(count)?, self.0[1].unpack(count)?);
        Ok(xs.into_iter().zip(ys).map(|(x, y)| [unfold(x), unfold(y)]).collect())
    }
}

/// Rising numbers, as the gaps between them.
#[derive(Serialize, Deserialize)]
pub(super) struct Rising {
    count: usize,
    first: u64,
    gaps: Planes,
}

impl Rising {
    #[cfg(not(target_arch = "wasm32"))]
    pub fn pack(values: &[u64]) -> Self {
        let gaps = Planes::pack(values.windows(2).map(|pair| pair[1] - pair[0] - 1));
        Self { count: values.len(), first: values.first().copied().unwrap_or(0), gaps }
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
