//! Playback on a fake link, in virtual time. One ball flies at a steady speed, so its position
//! on the screen tells which moment is being shown.

use std::{f32::consts::TAU, ops::Range, sync::Arc};

use ballpit_protocol::stream::Flags;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::*;
use crate::fixture::{paused, snapshot, turned};

/// In px/s: one px a tick, which the stream carries exactly.
const SPEED: f64 = 60.0;
/// A display that is out of step with the snapshots.
const FRAME: f64 = 1.0 / 75.0;

/// Times are in seconds on the server's clock.
struct Link {
    lag: f64,
    /// Each snapshot is up to this much earlier or later, but never overtakes another.
    jitter: f64,
    /// The client's clock, relative to the server's.
    clock_rate: f64,
    /// Nothing is delivered meanwhile.
    stall: Range<f64>,
    /// Nothing is drawn meanwhile.
    hidden: Range<f64>,
    visible: Option<Area>,
}

const CLEAN: Link = Link {
    lag: 0.001,
    jitter: 0.0,
    clock_rate: 1.0,
    stall: 0.0..0.0,
    hidden: 0.0..0.0,
    visible: None,
};

/// What one frame showed, and when.
#[derive(Debug)]
struct Shown {
    at: f64,
    x: f64,
    buffered: usize,
}

impl Shown {
    fn age(&self) -> f64 {
        self.at - self.x / SPEED
    }
}

fn flight(tick: u64) -> Snapshot {
    snapshot(tick, &[[tick as f64, 0.0]])
}

impl Link {
    fn play(&self, seconds: f64, snapshots: impl Iterator<Item = Snapshot>) -> Vec<Shown> {
        let local = |time: f64| Duration::from_secs_f64(1_000.0 + time * self.clock_rate);
        let mut random = Pcg32::seed_from_u64(7);
        let mut latest = 0.0_f64;
        let mut arrivals = snapshots
            .map(|snapshot| {
                let jitter = self.jitter * random.random_range(-1.0..=1.0);
                latest = latest.max(snapshot.header.micros as f64 / 1e6 + self.lag + jitter);
                (if self.stall.contains(&latest) { self.stall.end } else { latest }, snapshot)
            })
            .peekable();

        let mut playback = Playback::default();
        let mut shown = Vec::new();
        for at in (0..(seconds / FRAME) as u32).map(|frame| f64::from(frame) * FRAME) {
            while let Some((arrived, snapshot)) = arrivals.next_if(|(arrived, _)| *arrived <= at) {
                playback.push(snapshot, local(arrived));
            }
            if !self.hidden.contains(&at) {
                playback.advance(local(at), self.visible);
                shown.extend(playback.interpolation().map(|interpolation| Shown {
                    at,
                    x: interpolation.balls().next().unwrap().position[0].into(),
                    buffered: playback.buffer.len(),
                }));
            }
        }
        shown
    }
}

fn after(shown: &[Shown], time: f64) -> &[Shown] {
    &shown[shown.partition_point(|frame| frame.at < time)..]
}

#[track_caller]
fn assert_steady(shown: &[Shown], speed: f64) {
    assert!(shown.len() > 10);
    for [before, frame] in shown.array_windows() {
        let rate = (frame.x - before.x) / (frame.at - before.at) / speed;
        assert!((0.95..=1.05).contains(&rate), "{rate} of real time at {frame:?}");
    }
}

#[track_caller]
fn assert_age(shown: &[Shown], expected: Range<f64>) {
    assert!(shown.len() > 10);
    for frame in shown {
        assert!(expected.contains(&frame.age()), "{} s old: {frame:?}", frame.age());
    }
}

#[test]
fn a_clean_link_is_shown_within_40_ms() {
    let shown = CLEAN.play(10.0, (0..).map(flight));
    assert_steady(after(&shown, 0.1), SPEED);
    assert_age(after(&shown, 0.1), 1.0 / 60.0..0.040);
}

#[test]
fn a_clock_that_is_one_percent_off_gives_smooth_motion_at_a_steady_delay() {
    for clock_rate in [0.99, 1.01] {
        let shown = Link { clock_rate, ..CLEAN }.play(120.0, (0..).map(flight));
        assert_steady(after(&shown, 0.1), SPEED);
        let settled = after(&shown, 10.0);
        let age = settled[0].age();
        assert!((1.0 / 60.0..0.070).contains(&age), "{age} s old");
        assert_age(settled, age - 0.001..age + 0.001);
    }
}

#[test]
fn jitter_neither_stalls_playback_nor_makes_it_race() {
    let shown = Link { lag: 0.1, jitter: 0.03, ..CLEAN }.play(60.0, (0..).map(flight));
    assert_steady(after(&shown, 0.2), SPEED);
    // Once settled, it is behind even the latest arrival, so nothing is guessed.
    assert_age(after(&shown, 5.0), 0.1 + 0.03 + 1.0 / 60.0..0.25);
}

#[test]
fn a_slow_client_sees_steady_motion_at_its_lower_rate() {
    let shown = CLEAN.play(20.0, (0..).step_by(6).map(flight));
    assert_steady(after(&shown, 2.0), SPEED);
    assert_age(after(&shown, 4.0), 0.1..0.15);
}

#[test]
fn when_the_rate_falls_playback_slows_a_little_and_soon_stops_guessing() {
    let shown = CLEAN.play(10.0, (0..120).chain((120..).step_by(10)).map(flight));
    assert!(shown.is_sorted_by_key(|frame| frame.x));
    assert_steady(after(&shown, 4.0), SPEED);
    assert_age(after(&shown, 4.0), 0.15..0.2);
}

#[test]
fn a_world_that_wakes_from_rest_plays_on_at_the_usual_delay() {
    let resting = |tick| {
        let mut snapshot = snapshot(tick, &[[0.0; 2]]);
        snapshot.header.is_at_rest = true;
        snapshot
    };
    let woken = |tick| snapshot(tick, &[[(tick - 170) as f64, 0.0]]);
    let shown = CLEAN.play(5.0, [0, 60, 120].map(resting).into_iter().chain((171..).map(woken)));
    let (woke, moving) = (170.0 / 60.0, shown.partition_point(|frame| frame.x == 0.0));
    assert_steady(&shown[moving..], SPEED);
    assert_age(&shown[moving..], woke + 1.0 / 60.0..woke + 0.040);
}

/// The flying ball, which until tick 60 is a stand-in at `stale_x`.
fn found(stale_x: f64) -> impl Fn(u64) -> Snapshot {
    move |tick| {
        let mut snapshot = if tick < 60 { snapshot(tick, &[[stale_x, 0.0]]) } else { flight(tick) };
        snapshot.coverage.stand_ins = Arc::new(vec![tick < 60]);
        Arc::make_mut(&mut snapshot.motion).displacements[0] = [if tick < 60 { 0 } else { 8 }, 0];
        snapshot
    }
}

#[test]
fn a_stand_in_on_the_screen_glides_to_its_true_place() {
    let shown = CLEAN.play(3.0, (0..).map(found(20.0)));
    let longest = shown.array_windows().map(|[a, b]| (b.x - a.x).abs()).fold(0.0, f64::max);
    assert!(longest < 6.0, "a correction of 40 px showed as a step of {longest} px");
    assert_age(after(&shown, 1.8), 1.0 / 60.0..0.040);
}

#[test]
fn a_ball_from_off_the_screen_comes_in_on_its_true_path() {
    let visible = Some(Area { min: [0.0, -10.0], max: [500.0, 10.0] });
    let shown = Link { visible, ..CLEAN }.play(3.0, (0..).map(found(-300.0)));
    let seen = &shown[shown.partition_point(|frame| frame.x < 0.0)..];
    assert_steady(seen, SPEED);
    assert_age(seen, 1.0 / 60.0..0.040);
}

#[test]
fn a_hidden_window_holds_little_and_returns_to_the_present() {
    let shown = Link { hidden: 2.0..62.0, ..CLEAN }.play(64.0, (0..).map(flight));
    assert_age(after(&shown, 62.0), 0.0..0.040);
    assert!(shown.iter().all(|frame| frame.buffered <= 4));

    let mut playback = Playback::default();
    (0..3_600).for_each(|tick| playback.push(flight(tick), Duration::from_micros(tick * 16_667)));
    assert_eq!(playback.buffer.len(), MAX_BUFFERED);
}

#[test]
fn after_a_stall_it_shows_the_present_within_a_second_and_never_runs_backward() {
    let shown = Link { stall: 2.0..12.0, ..CLEAN }.play(20.0, (0..).map(flight));
    assert!(shown.is_sorted_by_key(|frame| frame.x));
    let flown_on = after(&shown, 11.0)[0].x / SPEED - 2.0;
    assert!(flown_on <= 0.25, "extrapolated for {flown_on} s");
    assert_age(after(&shown, 13.0), 0.0..0.040);
}

#[test]
fn no_frame_shows_a_jump_half_way() {
    let teleport = |tick| {
        let jumps = u8::from(tick >= 60);
        let mut snapshot = snapshot(tick, &[[f64::from(jumps) * 500.0, 0.0]]);
        Arc::make_mut(&mut snapshot.motion).flags[0] = Flags::new(false, jumps);
        snapshot
    };
    // A slow client may never get the snapshot of the jump itself.
    for skip in [1, 7] {
        let mut shown = CLEAN.play(2.0, (0..).step_by(skip).map(teleport));
        shown.dedup_by_key(|frame| frame.x);
        assert_eq!(shown.iter().map(|frame| frame.x).collect::<Vec<_>>(), [0.0, 500.0]);
    }
}

#[test]
fn a_ball_does_not_glide_from_where_a_removed_one_was() {
    let mut later = snapshot(1, &[[30.0, 0.0], [900.0, 0.0]]);
    later.balls = Arc::new(snapshot(0, &[[0.0; 2]; 3]).balls[1..].to_vec());
    let earlier = snapshot(0, &[[500.0, 0.0], [10.0, 0.0]]);
    let halfway = Interpolation::new(&earlier, &later, 0.5);
    assert_eq!(halfway.balls().map(|ball| ball.position[0]).collect::<Vec<_>>(), [20.0, 900.0]);
}

#[test]
fn a_pause_stops_exactly_where_the_server_did_and_resumes_at_the_usual_delay() {
    let pause = paused(flight(60));
    let ten_seconds_later = |mut snapshot: Snapshot| {
        snapshot.header.micros += 10_000_000;
        snapshot
    };
    let resumed = (60..).map(flight).map(ten_seconds_later);
    let shown = CLEAN.play(13.0, (0..=60).map(flight).chain([pause]).chain(resumed));
    assert!(shown.is_sorted_by_key(|frame| frame.x));
    let during_pause: Vec<_> =
        shown.iter().filter(|frame| (1.1..11.0).contains(&frame.at)).collect();
    assert!(during_pause.len() > 700 && during_pause.iter().all(|frame| frame.x == 60.0));
    assert_age(after(&shown, 11.1), 10.0..10.040);
}

#[test]
fn slow_motion_is_smooth_though_most_snapshots_repeat_a_tick() {
    let tenth_speed = |sequence| {
        let mut snapshot = flight(sequence / 10);
        snapshot.header.micros = flight(sequence).header.micros;
        Arc::make_mut(&mut snapshot.settings).interval_micros = 166_667;
        snapshot
    };
    assert_steady(after(&CLEAN.play(5.0, (0..).map(tenth_speed)), 0.5), SPEED / 10.0);
}

#[test]
fn a_ball_turns_the_real_way_round_however_far_it_turns_between_snapshots() {
    // The stream's integers wrap round at 32,768 turns, which the last pair crosses.
    let far = 32_768.0 * f64::from(TAU);
    for (start, end) in [(0.0, 1.0), (0.0, 5.0), (1.0, -4.0), (2.0, 40.0), (far - 2.0, far + 3.0)] {
        let [from, to] = [start, end].map(|angle| turned(snapshot(0, &[[0.0; 2]]), &[angle]));
        let shown = Interpolation::new(&from, &to, 0.25).angles().next().unwrap();
        let error = f64::from(shown) - (start + (end - start) * 0.25);
        assert!(error.cos() > 0.999, "{shown} between {start} and {end}");
    }
}
