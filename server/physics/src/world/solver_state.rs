//! The bytes that let a saved world go on exactly as the original would have.
//!
//! Numbers are little-endian, and a `varint` is LEB128. The layout is:
//!
//! | Part | Fields |
//! |---|---|
//! | header | deflection rate and longest span `f64`, substep rate `f32`, blow debt `u32`, sleep phase and rest `u8` |
//! | each ball that isn't plainly ballistic | slots skipped `varint`, mode + 4 × contacts `u8`, activity `varint` |
//! | each of its contacts | key `varint`, load `f32`, 2 × preload + has friction `varint`, then friction 2 × `f32` |
//! | checksum | `u64`, seeded with a fingerprint of the engine, the balls, the settings and the terrain |
//!
//! So one comparison rejects bytes that are damaged, or that belong to another engine or world.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{
    ball_table::BallTable,
    body::Mode,
    contact_cache::{CachedContact, ContactCache, ContactKey, ROW_LEN, Row},
    settings::Settings,
    tolerances::{MAX_LOAD, SLEEP_INTERVAL, SUBSTEPS, TICK},
};

/// Raise this whenever the layout or the meaning of a field changes.
const VERSION: u64 = 2;

const MODES: [Mode; 4] = [Mode::Ballistic, Mode::InContact, Mode::ColdContact, Mode::Asleep];

/// What earlier spans tell the next ones.
#[derive(Clone, Copy)]
pub struct Pacing {
    /// How many times a second balls changed course in the last span.
    pub deflection_rate: f64,
    /// The longest span that the solvers are likely to manage, in seconds.
    pub longest_span: f64,
    /// Counts ticks up to the next check for sleep.
    pub sleep_phase: u8,
}

impl Default for Pacing {
    fn default() -> Self {
        Self { deflection_rate: 0.0, longest_span: TICK, sleep_phase: 0 }
    }
}

/// The part of the state that belongs to no ball.
#[derive(Clone, Copy, Default)]
pub struct Scalars {
    pub pacing: Pacing,
    pub substep_rate: f32,
    pub blow_debt: u32,
    pub is_at_rest: bool,
}

/// What the bytes hold.
pub struct SolverState {
    pub scalars: Scalars,
    /// The slot, mode and activity of each ball that isn't plainly ballistic.
    pub balls: Vec<(usize, Mode, u16)>,
    pub cache: ContactCache,
}

/// A hash of all that the bytes must be used with.
pub fn fingerprint(table: &BallTable, settings: &Settings, terrain_hash: u64) -> u64 {
    let Settings { size, open_top, gravity, restitution, friction, rolling_friction, collision } =
        *settings;
    let numbers = [size.x, size.y, gravity.x, gravity.y, restitution, friction, rolling_friction];
    let others = [table.hash(), terrain_hash, open_top.into(), collision as u64];
    let words = numbers.map(|number| (number + 0.0).to_bits()).into_iter().chain(others);
    xxh3_64_with_seed(&words.flat_map(u64::to_le_bytes).collect::<Vec<_>>(), VERSION)
}

pub fn encode(fingerprint: u64, scalars: Scalars, table: &BallTable) -> Vec<u8> {
    let (mut bytes, mut skipped) = (Vec::new(), 0);
    bytes.extend(scalars.pacing.deflection_rate.to_le_bytes());
    bytes.extend(scalars.pacing.longest_span.to_le_bytes());
    bytes.extend(scalars.substep_rate.to_le_bytes());
    bytes.extend(scalars.blow_debt.to_le_bytes());
    bytes.extend([scalars.pacing.sleep_phase, scalars.is_at_rest.into()]);
    let dense_slots = table.dense_slots();
    for body in table.slots().map(|slot| table.body(slot)) {
        if (body.mode, body.activity) == (Mode::Ballistic, u16::MAX) {
            skipped += 1;
            continue;
        }
        let row = table.contacts(body.slot as usize);
        let renumbered =
            |own: CachedContact| CachedContact { key: own.key.renumbered(&dense_slots), ..own };
        let contacts = || row.contacts().map(renumbered).filter(|own| !own.key.is_gone());
        push_varint(&mut bytes, std::mem::take(&mut skipped));
        bytes.push(body.mode as u8 + 4 * contacts().count() as u8);
        push_varint(&mut bytes, body.activity.into());
        for CachedContact { key, load, preload, friction } in contacts() {
            let has_friction = friction != [0.0; 2];
            push_varint(&mut bytes, key.0);
            bytes.extend(load.to_le_bytes());
            push_varint(&mut bytes, 2 * u32::from(preload) + u32::from(has_friction));
            bytes.extend(
                friction.iter().filter(|_| has_friction).flat_map(|load| load.to_le_bytes()),
            );
        }
    }
    bytes.extend(xxh3_64_with_seed(&bytes, fingerprint).to_le_bytes());
    bytes
}

/// Reads the state of a world of this many `balls`. A checksum can be forged, so every value is
/// also checked against what the engine could have written.
pub fn decode(bytes: &[u8], fingerprint: u64, balls: usize) -> Option<SolverState> {
    let (body, checksum) = bytes.split_last_chunk()?;
    (xxh3_64_with_seed(body, fingerprint).to_le_bytes() == *checksum).then_some(())?;
    let mut reader = Reader(body);
    let mut state = SolverState {
        scalars: reader.scalars()?,
        balls: Vec::new(),
        cache: ContactCache::default(),
    };
    let mut next: usize = 0;
    while !reader.0.is_empty() {
        let slot = next.checked_add(reader.varint()? as usize).filter(|&slot| slot < balls)?;
        let [tag] = reader.take()?.map(usize::from);
        state.balls.push((slot, MODES[tag % 4], reader.varint()?.try_into().ok()?));
        let mut contacts = Row::default();
        for _ in 0..Some(tag / 4).filter(|&count| count <= ROW_LEN)? {
            contacts.push(reader.contact()?);
        }
        state.cache.insert(slot as u32, contacts);
        next = slot + 1;
    }
    Some(state)
}

fn push_varint(bytes: &mut Vec<u8>, mut value: u32) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}

/// The bytes that have yet to be read.
struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (first, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*first)
    }

    fn varint(&mut self) -> Option<u32> {
        let mut value = 0;
        for shift in (0..u32::BITS).step_by(7) {
            let [byte] = self.take()?;
            value |= u32::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    fn load(&mut self) -> Option<f32> {
        Some(f32::from_le_bytes(self.take()?)).filter(|load| load.abs() <= MAX_LOAD)
    }

    fn scalars(&mut self) -> Option<Scalars> {
        let [deflection_rate, longest_span] = [self.take()?, self.take()?].map(f64::from_le_bytes);
        let (substep_rate, blow_debt) =
            (f32::from_le_bytes(self.take()?), u32::from_le_bytes(self.take()?));
        let [sleep_phase, is_at_rest] = self.take()?;
        let is_valid = (0.0..f64::MAX).contains(&deflection_rate)
            && (0.0..=TICK).contains(&longest_span)
            && (0.0..2.0 * SUBSTEPS[2]).contains(&substep_rate)
            && sleep_phase < SLEEP_INTERVAL;
        let pacing = Pacing { deflection_rate, longest_span, sleep_phase };
        is_valid.then_some(Scalars { pacing, substep_rate, blow_debt, is_at_rest: is_at_rest != 0 })
    }

    fn contact(&mut self) -> Option<CachedContact> {
        let (key, load, packed) = (ContactKey(self.varint()?), self.load()?, self.varint()?);
        let friction = if packed % 2 == 1 { [self.load()?, self.load()?] } else { [0.0; 2] };
        (load >= 0.0).then_some(CachedContact {
            key,
            load,
            preload: (packed / 2).try_into().ok()?,
            friction,
        })
    }
}

#[cfg(test)]
mod tests {
    use glam::DVec2;
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64Mcg;

    use super::*;
    use crate::{Ball, Workers, World, WorldCopy};

    #[test]
    fn balls_that_come_with_their_state_stay_however_many_overlaps_they_have() {
        let settings = Settings { size: DVec2::splat(500.0), ..Settings::default() };
        let balls =
            [Ball { position: DVec2::splat(250.0), radius: 1.0, mass: 1.0, ..Ball::default() };
                500];
        let mut store = BallTable::default();
        store.append(balls.into_iter());
        let fingerprint = fingerprint(&store, &settings, 0);
        let state = encode(fingerprint, Scalars::default(), &store);
        let mut world = World::new(settings, &[], Workers::new(1));
        for (state, stays) in [(Some(&state[..]), true), (None, false)] {
            world.restore(&balls, state).unwrap();
            assert_eq!(world.hash() == store.hash(), stays);
        }
    }

    #[test]
    fn forged_bytes_with_a_valid_checksum_leave_a_sane_world() {
        let (size, gravity) = (DVec2::new(40.0, 60.0), DVec2::Y * 500.0);
        let mut world = World::new(
            Settings { size, gravity, friction: 0.5, ..Settings::default() },
            &[],
            Workers::new(1),
        );
        let ball =
            |x, y| Ball { position: DVec2::new(x, y), radius: 10.0, mass: 1.0, ..Ball::default() };
        world.restore(&[ball(10.0, 50.0), ball(30.0, 50.0), ball(20.0, 32.0)], None).unwrap();
        (0..6).for_each(|_| _ = world.step(&[]));
        let mut copy = WorldCopy::default();
        world.copy_into(&mut copy);
        let (balls, state) = ([0, 1, 2].map(|slot| copy.ball(slot)), copy.solver_state());
        let fingerprint = fingerprint(&world.table, &world.settings, 0);

        let (mut rng, mut accepted) = (Pcg64Mcg::seed_from_u64(1), 0);
        for _ in 0..3000 {
            let mut forged = state[..state.len() - size_of::<u64>()].to_vec();
            for _ in 0..rng.random_range(1..4) {
                let at = rng.random_range(0..forged.len());
                forged[at] = rng.random();
            }
            forged.extend(xxh3_64_with_seed(&forged, fingerprint).to_le_bytes());
            accepted += usize::from(decode(&forged, fingerprint, 3).is_some());
            world.restore(&balls, Some(&forged)).unwrap();
            (0..3).for_each(|_| _ = world.step(&[]));
            for Ball { position, velocity, spin, .. } in world.table.balls() {
                assert!(position.cmpgt(DVec2::ZERO).all() && position.cmplt(size).all());
                assert!((velocity + spin).is_finite());
            }
        }
        assert!((100..2900).contains(&accepted), "{accepted} were accepted");
    }
}
