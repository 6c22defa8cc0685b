//! Zones, and the events and counts that a step reports.

use std::f64::consts::PI;

use ballpit_physics::{
    Ball, Event, EventKind, LinkKind, Part, PartId, TICK, Wall, Workers, World, WorldCopy, Zone,
};
use glam::{DVec2, dvec2};

use crate::{
    parts::{build, chain, zone, zones},
    scene::*,
    workloads::{GAS, PILE, Workload, balls},
};

/// Steps for `ticks`, and returns the events with times since the first.
fn listen(world: &mut World, ticks: u32) -> Vec<Event> {
    let mut all = Vec::new();
    for tick in 0..ticks {
        world.step(&[]);
        assert!(world.events().is_sorted_by_key(|event| event.time));
        assert!(world.events().iter().all(|event| (0.0..TICK + 1e-12).contains(&event.time)));
        let shifted = |event: &Event| Event { time: event.time + f64::from(tick) * TICK, ..*event };
        all.extend(world.events().iter().map(shifted));
    }
    all
}

#[track_caller]
fn assert_times(events: &[Event], expected: &[f64], tolerance: f64) {
    assert_eq!(events.len(), expected.len(), "{events:?}");
    events.iter().zip(expected).for_each(|(event, &time)| assert_near(event.time, time, tolerance));
}

#[test]
fn a_zone_sees_each_crossing_at_its_time_however_thin_it_is_and_however_fast_the_ball() {
    for (speed, width) in [(600.0, 50.0), (600.0, 0.0), (10_000.0, 0.5), (10_000.0, 0.0)] {
        let mut world =
            world(settings(1.0, 0.0), &[], &[moving(ball(1000.0, 300.0, 10.0), speed, 0.0)]);
        build(&mut world, [Part::Zone(zone([1200.0, 1200.0 + width], [0.0, 720.0]))]);
        let events = listen(&mut world, (600.0 / speed / TICK).ceil() as u32);
        assert_times(&events, &[200.0 / speed, (340.0 - width) / speed], 1e-9);
        assert_eq!(
            (events[0].kind, zones(&world)[0].entered),
            (EventKind::Entered { zone: PartId(0), ball: 0 }, 2)
        );
    }
}

#[test]
fn a_zone_sees_the_top_of_an_arc_but_not_a_path_past_its_corner() {
    let thrown = [
        moving(ball(100.0, 500.0, 5.0), 0.0, -254.0),
        moving(ball(300.0, 700.0, 5.0), 6000.0, -6000.0),
    ];
    let mut world = world(settings(0.0, 500.0), &[], &thrown);
    let top = 500.0 - 254.0 * 254.0 / 1000.0;
    build(
        &mut world,
        [zone([90.0, 110.0], [0.0, top + 0.001]), zone([351.0, 400.0], [651.0, 690.0])]
            .map(Part::Zone),
    );
    assert_times(&listen(&mut world, 31), &[0.508 - 0.002], 1e-9);
}

#[test]
fn a_zone_follows_balls_that_roll_swing_or_hit_a_sleeper() {
    let bodies = [
        ball(840.0, 300.0, 10.0),
        ball(100.0, 710.0, 10.0),
        Ball { mass: 1e9, ..ball(400.0, 710.0, 10.0) },
    ];
    let mut world = world(settings(1.0, 500.0), &[], &bodies);
    let lines = [zone([640.0, 640.0], [400.0, 600.0]), zone([370.0, 371.0], [0.0, 720.0])];
    build(
        &mut world,
        chain(LinkKind::Rod, dvec2(640.0, 300.0), 0..1, 200.0).chain(lines.map(Part::Zone)),
    );
    assert_times(&listen(&mut world, 90), &[1.854_074_7 * f64::sqrt(200.0 / 500.0)], 1e-4);
    world.set_velocity(1, dvec2(5000.0, 0.0));
    assert_times(&listen(&mut world, 5), &[270.0 / 5000.0, 289.0 / 5000.0], 1e-3);
}

#[test]
fn zones_see_every_ball_of_a_crowd_that_comes_in() {
    for workload in [GAS, PILE] {
        let mut world = workload.world(4000, 1, Workers::new(2));
        let size = world.settings().size;
        let all = [[0.1, 0.5], [0.3, 0.95], [0.8, 0.81]]
            .map(|[a, b]| zone([a * size.x, b * size.x], [a * size.y, b * size.y]));
        let is_in =
            |zone: &Zone, ball: &Ball| ball.position.clamp(zone.min, zone.max) == ball.position;
        build(&mut world, all.map(Part::Zone));
        let (mut came, mut copy) = (0, WorldCopy::default());
        for _ in 0..90 {
            let (before, events, after) = (balls(&world), listen(&mut world, 1), balls(&world));
            for (zone, id) in all.iter().zip((0..).map(PartId)) {
                for ball in (0..4000)
                    .filter(|&slot| !is_in(zone, &before[slot]) && is_in(zone, &after[slot]))
                {
                    assert!(
                        events
                            .iter()
                            .any(|event| event.kind == EventKind::Entered { zone: id, ball })
                    );
                    came += 1;
                }
            }
        }
        // A few more came and went within a tick.
        let entered = zones(&world).iter().map(|zone| zone.entered).sum::<u64>();
        assert!(came > 500 && (came..came + came / 5).contains(&entered), "{entered} of {came}");
        world.copy_into(&mut copy);
        for zone in &all {
            let inside: Vec<_> =
                balls(&world).into_iter().filter(|ball| is_in(zone, ball)).collect();
            let contents = world.zone_contents(zone);
            assert_eq!((contents.inside, contents), (inside.len(), copy.zone_contents(zone)));
            assert_near(
                contents.kinetic_energy,
                inside.iter().map(Ball::kinetic_energy).sum(),
                1e-3,
            );
        }
    }
}

#[test]
fn a_drain_takes_each_ball_once_even_one_that_sleeps_in_it() {
    let mut world = world(settings(1.0, 500.0), &[], &[ball(1250.0, 710.0, 10.0)]);
    run_until_at_rest(&mut world, 1);
    world
        .add(&exact(&[moving(ball(1190.0, 300.0, 10.0), 10_000.0, 0.0), ball(50.0, 50.0, 10.0)]), 1)
        .unwrap();
    let drain = Zone { drain: true, ..zone([1200.0, 1260.0], [0.0, 720.0]) };
    build(&mut world, [drain, zone([1265.0, 1280.0], [0.0, 720.0])].map(Part::Zone));
    assert_times(&listen(&mut world, 1), &[0.0, 0.001], 1e-9);
    assert_eq!(world.drained(), [0, 1]);
    assert_eq!(zones(&world).iter().map(|zone| zone.entered).collect::<Vec<_>>(), [2, 0]);
}

#[test]
fn impacts_are_listed_with_time_place_and_impulse_in_either_solver() {
    let ground = terrain(|x, _| x < 64.0);
    for (gravity, tolerance) in [(0.0, 1e-9), (500.0, 2e-3)] {
        let pair = [moving(ball(300.0, 710.0, 10.0), 400.0, 0.0), ball(420.0, 710.0, 10.0)];
        let mut world = world(settings(1.0, gravity), &ground, &pair);
        build(&mut world, [Part::Wall(Wall::new([dvec2(534.0, 0.0), dvec2(534.0, 720.0)], 4.0))]);
        world.report_impacts(true);
        let events = listen(&mut world, 100);
        assert_times(&events, &[0.25, 0.5, 0.75, 1.565], tolerance);
        let expected = [
            (0, Some(1), 410.0, 1.0),
            (1, None, 530.0, 2.0),
            (0, Some(1), 410.0, 1.0),
            (0, None, 64.0, 2.0),
        ];
        for (event, (slot, partner, x, momenta)) in events.iter().zip(expected) {
            let EventKind::Impact { ball, other, point, impulse } = event.kind else {
                panic!("{event:?}")
            };
            assert_eq!((ball, other), (slot, partner));
            assert_at(point, x, 710.0, 400.0 * tolerance);
            assert_near(impulse / 40_000.0, momenta, tolerance);
        }
        assert_eq!(world.impacts(), 2);
    }
}

#[test]
fn listening_changes_nothing_and_lists_each_impact_that_is_counted() {
    for workload in [GAS, Workload { restitution: 0.7, ..PILE }] {
        let [mut heard, mut unheard] =
            [1, 2].map(|threads| workload.world(4000, 1, Workers::new(threads)));
        heard.report_impacts(true);
        let events = listen(&mut heard, 60);
        assert_eq!(listen(&mut unheard, 60), []);
        let pairs = events
            .iter()
            .filter(|event| matches!(event.kind, EventKind::Impact { other: Some(_), .. }));
        assert_eq!(
            (pairs.count() as u64, heard.impacts(), heard.hash()),
            (unheard.impacts(), unheard.impacts(), unheard.hash())
        );
        assert!(heard.impacts() > 4000);
    }
}

#[test]
fn a_resting_heap_has_no_impacts() {
    let mut world = PILE.world(300, 1, Workers::new(1));
    run_until_at_rest(&mut world, 20);
    let before = world.impacts();
    (0..300).for_each(|slot| world.set_velocity(slot, DVec2::ZERO));
    run(&mut world, 60);
    assert_eq!(world.impacts(), before);
}

#[test]
fn impacts_come_as_often_as_kinetic_theory_says() {
    let disc =
        |own: u32| Ball { velocity: DVec2::from_angle(own.into()) * 200.0, ..ball(0.0, 0.0, 3.0) };
    let mut world = world(settings(1.0, 0.0), &[], &[]);
    crate::workloads::scatter(&mut world, &(0..4000).map(disc).collect::<Vec<_>>(), 1);
    run(&mut world, 60);
    let before = world.impacts();
    run(&mut world, 300);
    // Enskog's rate for hard discs, with Henderson's pair correlation at contact.
    let density = 4000.0 / (1274.0 * 714.0);
    let fill = density * PI * 9.0;
    let correlation = (1.0 - 7.0 * fill / 16.0) / ((1.0 - fill) * (1.0 - fill));
    let rate = 2.0 * density * 6.0 * correlation * (PI * 200.0 * 200.0 / 2.0).sqrt();
    assert_near((world.impacts() - before) as f64 / (5.0 * 4000.0 * rate / 2.0), 1.0, 0.02);
}

#[test]
fn a_drain_that_is_added_to_a_save_takes_the_balls_asleep_in_it() {
    let mut world = world(settings(0.0, 500.0), &[], &[ball(100.0, 710.0, 10.0)]);
    run_until_at_rest(&mut world, 2);
    let mut copy = WorldCopy::default();
    world.copy_into(&mut copy);
    let drain = Part::Zone(Zone { drain: true, ..zone([0.0, 720.0], [0.0, 720.0]) });
    world
        .restore_with_parts(&[copy.ball(0)], &[(PartId(0), drain)], Some(&copy.solver_state()))
        .unwrap();
    world.step(&[]);
    assert_eq!(world.drained(), [0]);
}
