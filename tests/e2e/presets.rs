//! Each preset shows its point. The motion is chaotic, so most checks are statistical, with
//! margins that any seed should meet.

use std::{collections::BTreeSet, f64::consts::PI};

use serde_json::{Value, json};

use crate::{
    harness::{Client, Home, Server, number},
    parts::part,
};

struct Run {
    client: Client,
    _server: Server,
}

impl Run {
    fn of(preset: &str) -> Self {
        let server = Home::new().serve(&[preset, "--paused", "--seed", "1", "--threads", "1"]);
        Self { client: server.client(), _server: server }
    }

    fn scene(&mut self) -> Value {
        self.client.cmd("save")["scene"].take()
    }

    /// The balls, `seconds` later.
    fn after(&mut self, seconds: u32) -> Vec<Value> {
        for _ in 0..seconds {
            self.client.step(60);
        }
        self.client.balls()
    }

    fn energy(&mut self) -> f64 {
        let stats = self.client.cmd("stats");
        number(&stats["kinetic_energy"]) + number(&stats["potential_energy"])
    }
}

fn column(balls: &[Value], field: &str) -> Vec<f64> {
    balls.iter().map(|ball| number(&ball[field])).collect()
}

fn distinct(balls: &[Value], field: &str) -> BTreeSet<String> {
    balls.iter().map(|ball| ball[field].to_string()).collect()
}

fn speed(ball: &Value) -> f64 {
    number(&ball["vx"]).hypot(number(&ball["vy"]))
}

fn share<T>(items: &[T], test: impl Fn(&T) -> bool) -> f64 {
    items.iter().filter(|item| test(item)).count() as f64 / items.len() as f64
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

/// The deepest overlap of any two balls, as a share of the smaller radius.
fn worst_overlap(balls: &[Value]) -> f64 {
    let [x, y, radius] = ["x", "y", "radius"].map(|field| column(balls, field));
    let overlap = |(a, b): (usize, usize)| {
        (radius[a] + radius[b] - (x[a] - x[b]).hypot(y[a] - y[b])) / radius[a].min(radius[b])
    };
    (0..balls.len()).flat_map(|a| (0..a).map(move |b| (a, b))).map(overlap).fold(0.0, f64::max)
}

#[test]
fn classic_starts_as_the_sketch_does() {
    let mut run = Run::of("classic");
    let scene = run.scene();
    let expected = json!({
        "width": 356.0, "height": 200.0, "top": "open", "gravity": [0.0, 36.0],
        "restitution": 1.0, "collision": "swap", "background": "#eadab8", "view": ["outline"],
    });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&scene[key], value));

    // Enough restarts to draw every value of every list.
    let mut balls = Vec::new();
    for _ in 0..20 {
        assert_eq!(run.client.cmd("reset")["ids"].as_array().unwrap().len(), 30);
        balls.extend(run.client.balls());
    }
    let set = |values: Value| values.as_array().unwrap().iter().map(Value::to_string).collect();
    let colors = "#e66037 #112a6a #b77440 #d4fb45 #fc4bc8 #9f35e9 #39da38 #43fd85 #4e942a #43fed3 \
                  #4a8fba #3463ea";
    assert_eq!(distinct(&balls, "color"), set(colors.split(' ').collect()));
    assert_eq!(distinct(&balls, "radius"), set(json!([4.0, 5.0, 6.0, 7.0])));
    assert_eq!(distinct(&balls, "vx"), set((-3..=3).map(|n| f64::from(60 * n)).collect()));
    assert_eq!(distinct(&balls, "mass").len(), 1);
    assert!(balls.iter().all(|b| b["vy"] == 0.0 && b["drag"] == 0.0 && number(&b["y"]) <= 50.0));
}

#[test]
fn classic_never_overlaps_and_never_slows() {
    let mut run = Run::of("classic");
    let energy = run.energy();
    for tick in 0..7_200 {
        let overlap = worst_overlap(&run.client.balls());
        assert!(overlap <= 0.01, "an overlap of {overlap} radii at tick {tick}");
        run.client.step(1);
    }
    assert!((run.energy() / energy - 1.0).abs() < 0.01);
}

#[test]
fn hills_tints_its_varied_balls_as_they_land() {
    let mut run = Run::of("hills");
    assert_eq!(run.scene()["view"], json!(["tint"]));
    let near = |ball: &Value| ball["near_terrain"] == true;
    let balls = run.after(0);
    for field in ["radius", "mass", "drag"] {
        assert_eq!(distinct(&balls, field).len(), balls.len(), "{field}");
    }
    assert!(share(&balls, near) < 0.25);

    let balls = run.after(90);
    assert!(share(&balls, near) > 0.5 && share(&balls, |ball| speed(ball) < 50.0) > 0.9);
    let kicked = run.client.cmd("energize")["ids"].take();
    let ball = &run.client.ok(json!({"cmd": "get", "ids": kicked}))["balls"][0];
    assert!(number(&ball["vy"]) < -300.0);
}

#[test]
fn playground_is_still_lively_and_in_view_after_three_minutes() {
    let mut run = Run::of("playground");
    let balls = run.after(180);
    assert!((200..500).contains(&balls.len()));
    assert!(share(&balls, |ball| speed(ball) > 60.0) > 0.75);
    assert!(share(&balls, |ball| number(&ball["y"]) > 0.0) > 0.95);
    for third in [0.0, 1.0, 2.0] {
        assert!(share(&balls, |ball| (number(&ball["x"]) * 3.0 / 1280.0).floor() == third) > 0.1);
    }
}

#[test]
fn gas_starts_at_one_speed_and_relaxes_to_maxwell_boltzmann() {
    let mut run = Run::of("gas");
    assert_eq!(run.scene()["view"], json!(["histogram"]));
    let balls = run.after(0);
    let start = speed(&balls[0]);
    assert!(balls.iter().all(|ball| (speed(ball) - start).abs() < 1e-3));

    // In two dimensions e^(−v²/⟨v²⟩) of the balls outrun v. Chance alone strays further from
    // that than 2.5/√n once in 100,000 runs (Kolmogorov-Smirnov).
    let speeds: Vec<f64> = run.after(15).iter().map(speed).collect();
    for v in (1..30).map(|tenths| f64::from(tenths) * start / 10.0) {
        let error = share(&speeds, |&speed| speed > v) - (-(v / start).powi(2)).exp();
        assert!(error.abs() < 2.5 / (speeds.len() as f64).sqrt(), "off by {error} at {v} px/s");
    }
}

#[test]
fn pile_comes_to_rest_closely_packed() {
    let balls = Run::of("pile").after(10);
    assert!(balls.len() >= 2_000 && balls.iter().all(|ball| speed(ball) < 5.0));
    assert!(worst_overlap(&balls) < 0.1);
    // Discs poured at random cover about 84%, and their mean height is half the pile's.
    let area: f64 = column(&balls, "radius").iter().map(|radius| PI * radius * radius).sum();
    let height = 2.0 * mean(column(&balls, "y").iter().map(|y| 720.0 - y));
    let covered = area / (1280.0 * height);
    assert!((0.78..0.9).contains(&covered), "{covered}");
}

#[test]
fn cradle_passes_the_blow_from_end_to_end_and_back() {
    let mut run = Run::of("cradle");
    let start = run.after(0);
    let mut movers = Vec::new();
    for _ in 0..600 {
        run.client.step(7);
        let balls = run.client.balls();
        let moving: Vec<_> = (0..balls.len()).filter(|&i| speed(&balls[i]) > 0.1).collect();
        let [mover] = moving[..] else { panic!("{moving:?} are moving") };
        assert!((speed(&balls[mover]) - speed(&start[0])).abs() < 0.1);
        movers.push(mover);
    }
    movers.dedup();
    assert!(movers.len() > 30);
    assert!(movers.chunks_exact(2).all(|pair| pair == [0, start.len() - 1]), "{movers:?}");
}

#[test]
fn galton_piles_up_a_bell() {
    let (middle, top_of_bins) = (348.0, 530.0);
    let mut run = Run::of("galton");
    let balls = run.after(60);
    let in_bin = |bin: usize| {
        let is_in = |ball: &&Value| {
            (number(&ball["x"]) / 24.0) as usize == bin && number(&ball["y"]) >= top_of_bins
        };
        balls.iter().filter(is_in).count() as f64
    };
    assert_eq!(counts(&mut run, "inside"), (0..29).map(in_bin).collect::<Vec<_>>());
    assert!(share(&balls, |ball| number(&ball["y"]) > top_of_bins) > 0.98);
    let offsets: Vec<f64> = column(&balls, "x").iter().map(|x| x - middle).collect();
    let sigma = mean(offsets.iter().map(|offset| offset * offset)).sqrt();
    assert!((45.0..100.0).contains(&sigma), "{sigma}");
    assert!(mean(offsets.iter().copied()).abs() < 0.2 * sigma);
    // A normal distribution's shares. A flat one has 0.29, 0.58 and 1.
    for (sigmas, expected, margin) in [(0.5, 0.383, 0.08), (1.0, 0.683, 0.08), (2.0, 0.954, 0.035)]
    {
        let within = share(&offsets, |offset| offset.abs() < sigmas * sigma);
        assert!((within - expected).abs() < margin, "{within} within {sigmas} σ");
    }
}

#[test]
fn the_large_ball_wanders_in_brownian() {
    let mut run = Run::of("brownian");
    let balls = run.after(0);
    let (large, small) = balls.split_first().unwrap();
    assert_eq!(speed(large), 0.0);
    assert!(small.iter().all(|ball| 5.0 * number(&ball["radius"]) < number(&large["radius"])));

    let mut path = Vec::new();
    for _ in 0..240 {
        run.client.step(15);
        path.push(run.client.ok(json!({"cmd": "get", "ids": [large["id"]]}))["balls"][0].take());
    }
    let from_start = |ball: &Value| {
        let [dx, dy] = ["x", "y"].map(|axis| number(&ball[axis]) - number(&large[axis]));
        dx.hypot(dy)
    };
    assert!(path.iter().any(|ball| from_start(ball) > 2.0 * number(&large["radius"])));
    let vx = column(&path, "vx");
    assert!(vx.windows(2).filter(|pair| pair[0] * pair[1] < 0.0).count() > 30);
    // Equipartition: on average it carries as much energy as a small ball.
    let energy = |ball: &Value| number(&ball["mass"]) * speed(ball).powi(2);
    let ratio = mean(path.iter().map(energy)) / mean(small.iter().map(energy));
    assert!((0.65..1.45).contains(&ratio), "{ratio}");
}

#[test]
fn hourglass_runs_at_a_steady_rate_and_leaves_a_cone_at_rest() {
    let (middle, neck, floor) = (320.0, 400.0, 756.0);
    let mut run = Run::of("hourglass");
    let fallen =
        [2, 3, 3].map(|seconds| share(&run.after(seconds), |ball| number(&ball["y"]) > neck));
    // Unlike water, sand does not run slower as its level falls (Beverloo's law).
    let ratio = (fallen[2] - fallen[1]) / (fallen[1] - fallen[0]);
    assert!((0.8..1.25).contains(&ratio) && fallen[2] < 0.9, "{fallen:?}");

    let balls = run.after(20);
    assert!(balls.iter().all(|ball| number(&ball["y"]) > neck && speed(ball) == 0.0));
    let height = |offset: f64| {
        let column =
            balls.iter().filter(|ball| (number(&ball["x"]) - middle - offset).abs() < 10.0);
        column.map(|ball| floor - number(&ball["y"])).fold(0.0, f64::max)
    };
    for side in [-1.0, 1.0] {
        let slope = ((height(side * 40.0) - height(side * 160.0)) / 120.0).atan().to_degrees();
        assert!((17.0..32.0).contains(&slope), "a slope of {slope}°");
    }
}

#[test]
fn the_histogram_counts_the_one_fast_ball_of_a_cradle_among_many_at_rest() {
    for at_rest in [10, 300] {
        let mut run = Run::of("cradle");
        run.client.ok(json!({"cmd": "spawn", "count": at_rest, "radius": 2}));
        let speeds = run.client.cmd("stats")["speeds"].take();
        let counts: Vec<f64> = speeds["counts"].as_array().unwrap().iter().map(number).collect();
        let bin = (400.0 / number(&speeds["bin_width"])).min(31.0) as usize;
        assert_eq!((counts.iter().sum::<f64>(), counts[bin]), (f64::from(at_rest + 6), 1.0));
    }
}

#[test]
fn the_pendulums_line_up_again_after_40_s_and_keep_their_energy() {
    let mut run = Run::of("pendulums");
    let (start, energy) = (column(&run.after(0)[..10], "x"), run.energy());
    let strayed = |balls: &[Value]| {
        column(balls, "x")
            .iter()
            .zip(&start)
            .map(|(x, start)| (x - start).abs())
            .fold(0.0, f64::max)
    };
    // Halfway, every other one is at the far end of its swing.
    assert!(strayed(&run.after(20)) > 300.0);
    assert!(strayed(&run.after(20)) < 3.0);
    assert!((run.energy() / energy - 1.0).abs() < 0.01);
}

#[test]
fn the_piston_doubles_the_energy_of_the_gas_and_feels_its_pressure() {
    let mut run = Run::of("piston");
    let start = run.energy();
    run.after(15);
    let before = number(&part(&mut run.client, "piston")["impulse"][0]);
    run.after(5);
    // Centres reach 996 and then 496 px of the length, and the discs' own area takes 45 px of that.
    let ratio = run.energy() / start;
    assert!((ratio / ((996.0 - 45.0) / (496.0 - 45.0)) - 1.0).abs() < 0.03, "{ratio}");
    // P·A = E·(1 + 2φ), at the middle of those five seconds.
    let force = (number(&part(&mut run.client, "piston")["impulse"][0]) - before) / 5.0;
    let expected = start * (996.0 - 45.0) / (558.5 - 45.0) / (558.5 - 45.0);
    assert!((force / expected - 1.0).abs() < 0.08, "{force} against {expected}");
    run.after(20);
    assert!((run.energy() / start - 1.0).abs() < 0.05);
}

#[test]
fn in_diffusion_the_light_gas_gets_through_first_and_then_both_mix() {
    let mut run = Run::of("diffusion");
    run.after(60);
    assert!(number(&part(&mut run.client, "Right")["inside"]) > 535.0);
    let balls = run.after(360);
    for gas in balls.chunks(500) {
        assert!((share(gas, |ball| number(&ball["x"]) < 640.0) - 0.5).abs() < 0.1);
    }
}

#[test]
fn every_marble_finishes_the_race_and_the_winner_varies() {
    let (mut run, mut winners) = (Run::of("race"), BTreeSet::new());
    for seed in 0..12 {
        run.client.ok(json!({"cmd": "reset", "seed": seed}));
        run.client.step(60 * 60);
        let order = part(&mut run.client, "Finish")["order"].take();
        assert_eq!(order.as_array().unwrap().len(), 8, "seed {seed}");
        winners.insert(order[0].to_string());
    }
    assert!(winners.len() >= 4, "{winners:?}");
}

#[test]
fn the_pockets_of_pool_take_shots_at_any_speed_and_the_break_comes_to_rest() {
    let mut run = Run::of("pool");
    let potted = |run: &mut Run| counts(run, "entered").iter().sum::<f64>();
    let balls = run.after(20);
    assert_eq!(balls.len() as f64 + potted(&mut run), 16.0);
    assert!(balls.iter().all(|ball| speed(ball) < 1.0));
    let from_rack = |ball: &Value| (number(&ball["x"]) - 980.0).hypot(number(&ball["y"]) - 360.0);
    assert!(share(&balls, |ball| from_rack(ball) > 100.0) > 0.5);

    run.client.ok(json!({"cmd": "remove", "all": true}));
    let before = potted(&mut run);
    for speed in [300, 3_000, 7_000] {
        let side = json!({"x": 640, "y": 300, "vy": -speed, "radius": 13});
        let corner = json!({"x": 1_000, "y": 440, "vx": speed, "vy": speed, "radius": 13});
        run.client.ok(json!({"cmd": "spawn", "balls": [side, corner]}));
        assert!(run.after(1).is_empty());
    }
    assert_eq!(potted(&mut run) - before, 6.0);
}

/// One reading of each of the scene's parts.
fn counts(run: &mut Run, reading: &str) -> Vec<f64> {
    column(run.client.cmd("parts")["parts"].as_array().unwrap(), reading)
}
