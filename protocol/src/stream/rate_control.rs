//! Chooses a client's regions, precision and rate, from its view and what its link carries.
//!
//! On a link that cannot carry everything, it gives up these things in turn: precision down to a
//! pixel of the screen, then rate down to [`LOWEST_FAIR_RATE`], then more precision, then more rate.

use std::time::Duration;

use super::{
    Baseline, Precision, View,
    budget::SMALL_WORLD,
    capture::Capture,
    cost_model::CostModel,
    encoder::{Costs, Detail},
    regions::RegionRange,
};

/// The rates that a client may have, in snapshots a second. It is sent the first snapshot of each
/// period of the server's clock, so all clients of one rate are sent the same ones.
const RATES: [u32; 15] = [EVERY_SNAPSHOT, 40, 30, 24, 20, 15, 13, 12, 10, 8, 7, 5, 3, 2, 1];
const EVERY_SNAPSHOT: u32 = 1_000_000;
/// At a lower rate, a snapshot that fills its period could be 0.25 s old on arrival.
const LOWEST_FAIR_RATE: u32 = 7;
/// The longest that a snapshot should take to cross the link, if a coarser one can help it.
const MAX_CROSSING: Duration = Duration::from_millis(140);
/// The share of the capacity that a choice may need to be made, and to be kept.
const SHARE_TO_CHANGE: f64 = 0.92;
const SHARE_TO_KEEP: f64 = 0.97;
/// The widest cells that are wanted, and that keep a ball within a pixel of the truth, in pixels of
/// the screen.
const FINE_CELL: f32 = 2.0 / 3.0;
const FAIR_CELL: f32 = std::f32::consts::SQRT_2;
/// How many halvings of the precision a slow link may take beyond that.
const UNFAIR_LEVELS: i8 = 3;
/// Motion of fewer bytes than this is not made coarser than is fair: too little would be saved.
const NEGLIGIBLE_BYTES: f64 = 1_000.0;

/// A region is sent when it comes within this share of the view's longer side, and dropped when it
/// is three times as far.
const MARGIN: f32 = 1.0 / 32.0;
/// Regions are sent in place of the whole world if they cost less than this share of it. They are
/// kept until they cost a quarter more.
const MAX_REGIONS_SHARE: f64 = 0.5;
/// What a region costs beyond its balls, as so many balls.
const REGION_OVERHEAD: f64 = 150.0;
/// What it costs to place a ball in a layer that the client does not have yet, in bytes.
const ENTRANT_BYTES: f64 = 4.0;
/// The most of the link's time that one snapshot spends on new regions, and on the backdrop.
const NEW_REGIONS_TIME: Duration = Duration::from_millis(80);
const BACKDROP_TIME: Duration = Duration::from_millis(25);
const BACKDROP_RATE: u32 = 2;
/// The most cells that a backdrop has along the world's longer side.
const BACKDROP_CELLS: f64 = 512.0;

#[derive(Default)]
pub(super) struct RateControl {
    pub view: Option<View>,
    /// The precision and the rate that the link was last found to sustain.
    choice: Option<(Precision, u32)>,
    whole: CostModel,
    regions: CostModel,
    /// What the last two snapshots took apart from motion, in bytes. The lesser is likely to recur.
    other_bytes: [usize; 2],
}

pub(super) struct Decision {
    pub detail: Detail,
    /// Whether the client's rate lets it have this snapshot.
    pub is_due: bool,
    /// Whether it is all that the view needs. If not, more follows even in a world that is still.
    pub is_complete: bool,
}

/// The balls that a client is sent at its own rate.
struct Scope {
    balls: f64,
    model: CostModel,
    /// The bytes a second that the link has for them.
    capacity: f64,
}

impl RateControl {
    pub fn learn(&mut self, costs: &Costs) {
        costs.whole.into_iter().for_each(|cost| self.whole.learn(cost));
        costs.regions.into_iter().for_each(|cost| self.regions.learn(cost));
        self.other_bytes = [self.other_bytes[1], costs.other_bytes];
    }

    /// Whether the client was last given less than every ball of every snapshot in full.
    pub fn is_reduced(&self, baseline: &Baseline) -> bool {
        let is_full = self.choice.is_none_or(|choice| choice == (Precision::FULL, EVERY_SNAPSHOT));
        !is_full || !baseline.regions.is_empty()
    }

    /// What leads from `baseline` to `capture`, on a link of `capacity` bytes a second.
    pub fn decide(&mut self, baseline: &Baseline, capture: &Capture, capacity: f64) -> Decision {
        let (grid, balls) = (capture.grid(), capture.raw.balls.len() as f64);
        let held = baseline.regions.iter().map(|(number, _)| *number);
        let is_same_grid = baseline.capture.raw.settings.size == capture.raw.settings.size;
        let held = grid.range_of(held).filter(|_| is_same_grid);
        let wanted = self.wanted_regions(capture, held);

        // Those that the client has are a better guide than the mean to how full regions are.
        let held_balls: usize = baseline.regions.iter().map(|(_, it)| it.layer.balls.len()).sum();
        let region_balls =
            held.map_or(balls / grid.len() as f64, |held| held_balls as f64 / held.len() as f64);
        let scope = match wanted {
            None => Scope { balls, model: self.whole, capacity },
            Some(range) => Scope {
                balls: region_balls * range.len() as f64,
                model: self.regions,
                capacity: capacity * (1.0 - BACKDROP_TIME.as_secs_f64() * f64::from(BACKDROP_RATE)),
            },
        };
        let [finest, fair, coarsest] = self.precisions(capture);
        let (sustained, rate) = self.sustained(&scope, capture, [finest, fair, coarsest]);
        let goal = if capture.is_still() { finest } else { sustained };

        let layer = match wanted {
            None => baseline.whole.as_ref(),
            Some(_) => baseline.regions.first().map(|(_, layer)| layer),
        };
        let fits = |&precision: &Precision| {
            let bytes = match layer {
                // With nothing moving, there is time to refine a layer by one level on any link.
                Some(held)
                    if held.capture.has_balls_of(&capture.raw)
                        && precision >= held.layer.precision.coarser(-1) =>
                {
                    0.0
                }
                Some(held) => {
                    let seconds = capture.micros_since(&held.capture) as f64 / 1e6;
                    scope.model.bytes_per_ball(held.layer.precision, precision, seconds)
                }
                None if wanted.is_some() => 0.0,
                None => (cells_across(capture, precision) + 1.0).log2() / 4.0,
            };
            scope.balls * bytes <= (capacity * MAX_CROSSING.as_secs_f64()).max(NEGLIGIBLE_BYTES)
        };
        let precision = goal.up_to(coarsest).find(fits).unwrap_or(coarsest);

        let affordable = capacity * NEW_REGIONS_TIME.as_secs_f64() / ENTRANT_BYTES / region_balls;
        let regions = wanted.map(|wanted| grow(held, wanted, affordable));
        let backdrop = regions.and_then(|_| self.backdrop(baseline, capture, capacity));
        let is_news = capture.header.sequence > baseline.sequence() || baseline.whole.is_none();
        let is_refined =
            layer.is_none_or(|held| held.layer.precision != precision) || held != regions;
        Decision {
            detail: Detail { precision, regions, backdrop },
            is_due: match capture.is_still() {
                true => is_news || is_refined,
                false => {
                    baseline.whole.is_none() || is_new_period(&baseline.capture, capture, rate)
                }
            },
            is_complete: precision == goal && regions == wanted,
        }
    }

    /// The regions for the view, unless the whole world is the cheaper thing to send.
    fn wanted_regions(&self, capture: &Capture, held: Option<RegionRange>) -> Option<RegionRange> {
        let (area, grid) = (self.view?.area?, capture.grid());
        let margin = MARGIN * area.size()[0].max(area.size()[1]);
        let near = grid.range(area, margin);
        let kept = held.and_then(|held| held.intersection(grid.range(area, 3.0 * margin)));
        let range = kept.map_or(near, |kept| kept.union(near));

        let balls = capture.raw.balls.len();
        let cost = range.len() as f64 * (balls as f64 / grid.len() as f64 + REGION_OVERHEAD);
        let most = MAX_REGIONS_SHARE * if held.is_some() { 1.25 } else { 1.0 };
        (balls > SMALL_WORLD && cost < most * balls as f64).then_some(range)
    }

    /// The finest precision that is wanted, the coarsest that is fair, and the coarsest of all.
    fn precisions(&self, capture: &Capture) -> [Precision; 3] {
        let Some(view) = self.view else { return [Precision::FULL; 3] };
        let pixel = view.pixel_size(capture.raw.settings.size);
        let is_small = capture.raw.balls.len() <= SMALL_WORLD;
        // Clients on fast links use only every other precision, so that more of them share.
        let fine = Precision::within(FINE_CELL * pixel).round_to_even();
        let finest = if is_small { Precision::FULL } else { fine };
        let fair = Precision::within(FAIR_CELL * pixel);
        [finest, fair, fair.coarser(UNFAIR_LEVELS)]
    }

    /// The best precision and rate that the link can keep up.
    fn sustained(
        &mut self,
        scope: &Scope,
        capture: &Capture,
        [finest, fair, coarsest]: [Precision; 3],
    ) -> (Precision, u32) {
        let least_interval = f64::from(capture.raw.settings.interval_micros) / 1e6;
        let interval = |rate: u32| least_interval.max(1.0 / f64::from(rate));
        let motion_bytes = |precision, rate| {
            scope.balls * scope.model.bytes_per_ball(precision, precision, interval(rate))
        };
        let other_bytes = self.other_bytes[0].min(self.other_bytes[1]) as f64;
        let fits = |precision, rate| {
            let is_kept = self.choice == Some((precision, rate));
            let share = if is_kept { SHARE_TO_KEEP } else { SHARE_TO_CHANGE };
            motion_bytes(precision, rate) + other_bytes <= share * scope.capacity * interval(rate)
        };
        let choose = |precision: Precision| {
            let is_last = precision == coarsest
                || (precision >= fair
                    && motion_bytes(precision, LOWEST_FAIR_RATE) < NEGLIGIBLE_BYTES);
            let lowest = match precision < fair {
                true => EVERY_SNAPSHOT,
                false if is_last => 1,
                false => LOWEST_FAIR_RATE,
            };
            let mut rates = RATES.into_iter().take_while(|&rate| rate >= lowest);
            let rate = rates.find(|&rate| fits(precision, rate)).or(is_last.then_some(lowest))?;
            Some((precision, rate))
        };
        let choice = finest.up_to(coarsest).find_map(choose).unwrap_or((coarsest, 1));
        *self.choice.insert(choice)
    }

    /// The precision of the backdrop, if one is due.
    fn backdrop(&self, baseline: &Baseline, capture: &Capture, capacity: f64) -> Option<Precision> {
        let [width, height] = capture.raw.settings.size;
        let finest = Precision::within((2.0 * width.max(height) / BACKDROP_CELLS) as f32);
        let Some(held) = &baseline.whole else { return Some(finest.coarser(1)) };
        let is_due = capture.is_still()
            || held.capture.raw.settings.scene != capture.raw.settings.scene
            || is_new_period(&held.capture, capture, BACKDROP_RATE);
        if !is_due || held.capture.has_balls_of(&capture.raw) {
            return None;
        }
        let seconds = capture.micros_since(&held.capture) as f64 / 1e6;
        let most = capacity * BACKDROP_TIME.as_secs_f64() / capture.raw.balls.len() as f64;
        let fits =
            |&to: &Precision| self.whole.bytes_per_ball(held.layer.precision, to, seconds) <= most;
        let coarsest = finest.coarser(UNFAIR_LEVELS);
        Some(finest.up_to(coarsest).find(fits).unwrap_or(coarsest))
    }
}

/// Whether `new` is in a later period of this rate than `old`.
fn is_new_period(old: &Capture, new: &Capture, rate: u32) -> bool {
    let period =
        |capture: &Capture| u128::from(capture.header.micros) * u128::from(rate) / 1_000_000;
    period(new) > period(old)
}

/// About how many cells there are along a side of the world.
fn cells_across(capture: &Capture, precision: Precision) -> f64 {
    let [width, height] = capture.raw.settings.size;
    (width * height).sqrt() / precision.cell_size()
}

/// As much of `wanted` as can be had by adding up to `affordable` regions to those that are `held`.
/// It always gets nearer, by a row or a column.
fn grow(held: Option<RegionRange>, wanted: RegionRange, affordable: f64) -> RegionRange {
    let kept = held.and_then(|held| held.intersection(wanted));
    let mut range = kept.map_or(wanted.middle(), |kept| kept.grown_toward(wanted).unwrap_or(kept));
    while let Some(larger) = range.grown_toward(wanted)
        && (larger.len() - kept.map_or(0, RegionRange::len)) as f64 <= affordable
    {
        range = larger;
    }
    range
}
