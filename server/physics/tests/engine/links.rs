//! Rods, ropes and springs against their closed forms.

use std::f64::consts::TAU;

use ballpit_physics::{
    Ball, LinkEnd,
    LinkKind::{self, Rod, Rope},
    Part, PartId, Settings, TICK, Wall, Workers, World,
};
use glam::{DVec2, dvec2};

use crate::{
    parts::{build, chain, hanging_chains, link, links, worst_stretch},
    scene::*,
    workloads::{PILE, balls},
};

const PIVOT: DVec2 = dvec2(640.0, 340.0);

fn spring(stiffness: f64, damping: f64) -> LinkKind {
    LinkKind::Spring { stiffness, damping }
}

fn at(position: DVec2, radius: f64) -> Ball {
    ball(position.x, position.y, radius)
}

fn energy(world: &World) -> f64 {
    world.totals().kinetic_energy + world.totals().potential_energy
}

/// `balls` in a chain from the pivot.
fn hung(settings: Settings, kind: LinkKind, length: f64, balls: &[Ball]) -> World {
    let mut world = world(settings, &[], balls);
    build(&mut world, chain(kind, PIVOT, 0..balls.len(), length));
    world
}

/// Steps for a minute. Returns the mean time between upward zeros of `signal`, and the most that
/// the energy strayed.
fn swing(world: &mut World, signal: impl Fn(Ball) -> f64) -> (f64, f64) {
    let (start, mut zeros, mut strayed) = (energy(world), Vec::new(), 0.0_f64);
    for tick in 0..3600 {
        let before = signal(world.ball(0));
        world.step(&[]);
        let after = signal(world.ball(0));
        if before < 0.0 && after >= 0.0 {
            zeros.push((f64::from(tick) + before / (before - after)) * TICK);
        }
        strayed = strayed.max((energy(world) - start).abs());
    }
    ((zeros[zeros.len() - 1] - zeros[0]) / (zeros.len() - 1) as f64, strayed)
}

#[test]
fn a_pendulum_has_its_period_and_keeps_its_energy_at_any_swing() {
    for (kind, degrees) in
        [(Rod, 0.5), (Rod, 5.0), (Rope, 60.0), (Rod, 90.0), (Rod, 150.0), (Rod, 175.0)]
    {
        for (length, restitution) in [(40.0, 1.0), (300.0, 0.5)] {
            let angle = f64::to_radians(degrees);
            let bob = at(PIVOT + dvec2(angle.sin(), angle.cos()) * length, 10.0);
            let mut world = hung(settings(restitution, 500.0), kind, length, &[bob]);
            let (period, strayed) = swing(&mut world, |bob| bob.position.x - PIVOT.x);

            // The elliptic integral, by the arithmetic-geometric mean.
            let (mean, _) = (0..9).fold((1.0, (angle / 2.0).cos()), |(a, b): (f64, f64), _| {
                ((a + b) / 2.0, (a * b).sqrt())
            });
            let expected = TAU * (length / 500.0).sqrt() / mean;
            assert_near(period / expected, 1.0, 0.005);
            assert_near(strayed / (bob.mass * 500.0 * length * (1.0 - angle.cos())), 0.0, 0.002);
            assert_corrected_at_most(&world, 0.0);
        }
    }
}

#[test]
fn a_pendulum_pulls_with_three_times_its_weight_after_a_right_angle() {
    let mut world = hung(settings(1.0, 500.0), Rod, 200.0, &[at(PIVOT + dvec2(200.0, 0.0), 10.0)]);
    for _ in 0..200 {
        world.step(&[]);
        let depth = (world.ball(0).position.y - PIVOT.y) / 200.0;
        assert_near(links(&world)[0].tension / (100.0 * 500.0), 3.0 * depth, 0.01);
    }
}

#[test]
fn a_spring_has_its_period_and_keeps_its_energy() {
    for (stiffness, restitution) in [(400.0, 1.0), (10_000.0, 0.5), (300_000.0, 0.5)] {
        let rest = PIVOT.y + 100.0 + 100.0 * 500.0 / stiffness;
        let bob = ball(PIVOT.x, rest + 50.0, 10.0);
        let mut world = hung(settings(restitution, 500.0), spring(stiffness, 0.0), 100.0, &[bob]);
        let (period, strayed) = swing(&mut world, |bob| bob.position.y - rest);
        assert_near(period / (TAU * (100.0 / stiffness).sqrt()), 1.0, 0.001);
        assert_near(strayed / (stiffness * 50.0 * 50.0 / 2.0), 0.0, 0.002);
        let hooke = stiffness * (world.ball(0).position.y - PIVOT.y - 100.0);
        assert_near(links(&world)[0].tension, hooke, stiffness * 0.001);
        assert_corrected_at_most(&world, 0.0);
    }
}

#[test]
fn a_damped_spring_dies_down_exponentially_and_then_sleeps() {
    let (stiffness, damping, rest) =
        (100.0 * TAU * TAU, 100.0, PIVOT.y + 100.0 + 500.0 / (TAU * TAU));
    let bob = ball(PIVOT.x, rest + 50.0, 10.0);
    let mut world = hung(settings(1.0, 500.0), spring(stiffness, damping), 100.0, &[bob]);
    run(&mut world, 180);
    let turned = (TAU * TAU - 0.25).sqrt() * 3.0;
    let expected = 50.0 * f64::exp(-1.5) * (turned.cos() + 1.5 / turned * turned.sin());
    assert_near(world.ball(0).position.y - rest, expected, 0.05);
    run_until_at_rest(&mut world, 30);
    assert_near(links(&world)[0].tension / (100.0 * 500.0), 1.0, 0.005);
}

#[test]
fn a_double_pendulum_keeps_its_energy_at_any_ratio_of_masses() {
    for (mass, restitution) in [(4.0, 1.0), (100.0, 0.5), (900.0, 0.5)] {
        let upper = Ball { mass: 100.0, ..at(PIVOT + dvec2(120.0, 0.0), 10.0) };
        let lower = Ball { mass, ..at(PIVOT + dvec2(120.0, -120.0), 10.0) };
        let mut world = hung(settings(restitution, 500.0), Rod, 120.0, &[upper, lower]);
        let strayed = swing(&mut world, |bob| bob.velocity.x).1;
        assert_near(strayed / (500.0 * 120.0 * (100.0 + 3.0 * mass)), 0.0, 0.001);
    }
}

#[test]
fn a_chain_of_fifty_hardly_stretches_even_with_a_wrecking_ball() {
    for (kind, load) in [(Rod, 1.0), (Rope, 1.0), (Rod, 100.0), (Rope, 100.0)] {
        let mut beads: Vec<_> =
            (1..=50).map(|place| at(PIVOT + dvec2(6.0 * f64::from(place), 0.0), 2.0)).collect();
        beads[49].mass *= load;
        let mut world = hung(settings(0.5, 500.0), kind, 6.0, &beads);
        let (start, mut worst) = (energy(&world), 0.0_f64);
        for _ in 0..600 {
            world.step(&[]);
            worst = worst.max(worst_stretch(&links(&world), &balls(&world)));
            assert!(energy(&world) < start * 1.002);
        }
        assert!(worst < 0.01, "{kind:?}, {load}: {worst}");
    }
}

#[test]
fn a_hanging_chain_sleeps_with_the_weight_below_each_link_and_wakes_as_one() {
    let beads: Vec<_> =
        (1..=10).map(|place| ball(PIVOT.x, PIVOT.y + 30.0 * f64::from(place), 3.0)).collect();
    let mut world = hung(settings(0.5, 500.0), Rope, 30.0, &beads);
    run_until_at_rest(&mut world, 1);
    for (link, below) in links(&world).iter().zip((1..=10).rev()) {
        assert_near(link.tension / (9.0 * 500.0), below.into(), 0.01);
    }
    world.add(&exact(&[moving(ball(600.0, 640.0, 3.0), 600.0, 0.0)]), 1).unwrap();
    run(&mut world, 30);
    assert!(world.ball(0).position.x != PIVOT.x && world.ball(9).position.x > PIVOT.x + 10.0);
    assert!(worst_stretch(&links(&world), &balls(&world)) < 0.001);
}

#[test]
fn a_rope_only_pulls_and_a_rod_pushes_too() {
    let above = [at(PIVOT - dvec2(0.0, 100.0), 10.0)];
    let mut held = hung(settings(1.0, 500.0), Rod, 100.0, &above);
    run(&mut held, 30);
    assert_near(links(&held)[0].tension, -100.0 * 500.0, 50.0);

    let mut dropped = hung(settings(1.0, 500.0), Rope, 100.0, &above);
    run(&mut dropped, 30);
    assert_at(dropped.ball(0).position, PIVOT.x, PIVOT.y - 100.0 + 250.0 * 0.25, 0.01);
    assert_eq!(links(&dropped)[0].tension, 0.0);
    run_until_at_rest(&mut dropped, 2);
    assert_at(dropped.ball(0).position, PIVOT.x, PIVOT.y + 100.0, 0.01);
}

#[test]
fn a_spinning_frame_keeps_its_shape_and_its_momenta() {
    let corners = [0.0, 0.25, 0.5, 0.75].map(|turn| DVec2::from_angle(turn * TAU) * 50.0);
    let frame = corners
        .map(|arm| Ball { velocity: arm.perp() * 4.0 + dvec2(5.0, 0.0), ..at(PIVOT + arm, 5.0) });
    let mut world = world(settings(0.5, 0.0), &[], &frame);
    let rod =
        |[a, b]: [usize; 2]| link(Rod, [a, b].map(LinkEnd::Ball), corners[a].distance(corners[b]));
    build(&mut world, [[0, 1], [1, 2], [2, 3], [3, 0], [0, 2], [1, 3]].map(rod));
    let start = energy(&world);
    run(&mut world, 1800);
    assert!(worst_stretch(&links(&world), &balls(&world)) < 1e-4);
    assert_at(world.totals().momentum / 100.0, 5.0, 0.0, 0.05);
    assert_near(energy(&world) / start, 1.0, 0.005);
}

#[test]
fn a_net_bears_a_load_and_sleeps() {
    let place =
        |slot: usize| dvec2(500.0, 200.0) + dvec2((slot % 12) as f64, (slot / 12) as f64) * 20.0;
    let knots: Vec<_> = (0..144).map(|slot| Ball { drag: 2.0, ..at(place(slot), 3.0) }).collect();
    let mut world = world(settings(0.5, 500.0), &[], &knots);
    let rod = |a, b| link(Rod, [a, LinkEnd::Ball(b)], 20.0);
    let hooks = [0, 4, 7, 11].map(|slot| rod(LinkEnd::Point(place(slot) - dvec2(0.0, 20.0)), slot));
    let across =
        (0..144).filter(|slot| slot % 12 > 0).map(|slot| rod(LinkEnd::Ball(slot - 1), slot));
    let down = (12..144).map(|slot| rod(LinkEnd::Ball(slot - 12), slot));
    build(&mut world, hooks.into_iter().chain(across).chain(down));
    run_until_at_rest(&mut world, 20);
    assert!(worst_stretch(&links(&world), &balls(&world)) < 0.01);
}

#[test]
fn a_ball_bounces_off_a_bob_that_its_rod_holds_firm() {
    let bodies = [
        at(PIVOT + dvec2(100.0, 0.0), 10.0),
        moving(at(PIVOT + dvec2(200.0, 0.0), 10.0), -300.0, 0.0),
    ];
    let mut world = world(settings(0.8, 0.0), &[], &bodies);
    build(&mut world, chain(Rod, PIVOT, 0..1, 100.0));
    run(&mut world, 30);
    assert_at(world.ball(1).velocity, 240.0, 0.0, 0.5);
    assert_at(world.ball(0).velocity, 0.0, 0.0, 0.01);
}

#[test]
fn a_cradle_passes_its_blow_on() {
    let pivot = |slot: usize| PIVOT + dvec2(40.0 * slot as f64, 0.0);
    let mut bobs: Vec<_> = (0..5).map(|slot| at(pivot(slot) + dvec2(0.0, 200.0), 20.0)).collect();
    bobs[0].position = PIVOT + dvec2(-120.0, 160.0);
    let mut world = world(settings(1.0, 500.0), &[], &bobs);
    build(&mut world, (0..5).flat_map(|slot| chain(Rod, pivot(slot), slot..slot + 1, 200.0)));
    run(&mut world, 122);
    assert_at(world.ball(4).position - pivot(4), 120.0, 160.0, 1.0);
    (0..4).for_each(|slot| assert_at(world.ball(slot).position - pivot(slot), 0.0, 200.0, 0.5));
}

#[test]
fn a_gas_of_dumbbells_keeps_its_energy() {
    let atom = |slot: usize| {
        let (pair, side) = (slot / 2, (slot % 2) as f64);
        let place =
            dvec2((pair % 8) as f64 * 40.0 + 20.0 + 12.0 * side, (pair / 8) as f64 * 40.0 + 20.0);
        Ball { velocity: DVec2::from_angle(pair as f64) * 150.0, ..at(place, 5.0) }
    };
    let settings = Settings { size: DVec2::splat(330.0), ..settings(1.0, 0.0) };
    let mut world = world(settings, &[], &(0..128).map(atom).collect::<Vec<_>>());
    build(
        &mut world,
        (0..64).map(|pair| link(Rod, [2 * pair, 2 * pair + 1].map(LinkEnd::Ball), 12.0)),
    );
    let start = energy(&world);
    run(&mut world, 600);
    assert_near(energy(&world) / start, 1.0, 0.01);
    assert!(worst_stretch(&links(&world), &balls(&world)) < 0.01);
}

#[test]
fn a_pendulum_pays_nothing_for_a_pile_that_it_does_not_touch() {
    let mut world = hung(settings(0.9, 500.0), Rod, 200.0, &[at(PIVOT + dvec2(200.0, 0.0), 10.0)]);
    world.add(&exact(&balls(&PILE.world(300, 1, Workers::new(1)))), 1).unwrap();
    let screen = Wall::new([dvec2(200.0, 0.0), dvec2(200.0, 720.0)], 4.0);
    world.set_parts(&[(PartId(1), Part::Wall(screen))]).unwrap();
    run(&mut world, 600);
    let bob = world.ball(0);
    assert_near(PIVOT.y - bob.position.y + bob.velocity.length_squared() / 1000.0, 0.0, 0.1);
    assert!(world.energy_correction().removed > 0.0);
}

#[test]
fn a_link_goes_with_its_ball_and_the_others_keep_theirs() {
    let beads = [1.0, 2.0, 3.0].map(|place| ball(PIVOT.x, PIVOT.y + 50.0 * place, 5.0));
    let mut world =
        world(settings(0.0, 500.0), &[], &[ball(20.0, 715.0, 5.0), beads[0], beads[1], beads[2]]);
    build(&mut world, chain(Rod, PIVOT, 1..4, 50.0));
    run_until_at_rest(&mut world, 1);
    world.remove(&[0, 2]);
    assert_eq!(world.parts().map(|(id, _)| id).collect::<Vec<_>>(), [PartId(0)]);
    run_until_at_rest(&mut world, 3);
    let heights: Vec<_> = balls(&world).iter().map(|ball| ball.position.y.round()).collect();
    assert_eq!(heights, [PIVOT.y + 50.0, 715.0]);
    assert_near(links(&world)[0].tension, 25.0 * 500.0, 10.0);

    world.remove_parts(&[PartId(0)]);
    run(&mut world, 10);
    assert!(balls(&world)[0].velocity.y > 80.0);
}

#[test]
fn absurd_links_stay_stable() {
    let kinds = [
        Rod,
        Rope,
        spring(1e12, 0.0),
        spring(1e-9, 1e12),
        spring(1e12, 1e12),
        spring(0.0, 0.0),
        spring(1e8, 0.0),
    ];
    for (kind, length) in
        kinds.into_iter().flat_map(|kind| [0.0, 30.0, 1e5].map(|length| (kind, length)))
    {
        let mut bodies =
            [0.0, 1.0, 2.0, 3.0].map(|place| at(PIVOT + dvec2(30.0 * place, 0.0), 5.0));
        (bodies[1].mass, bodies[3].mass) = (1e-3, 1e6);
        let mut world = world(rough(0.5, 0.5, 0.0), &[], &bodies);
        let contrary = link(kind, [LinkEnd::Ball(2), LinkEnd::Point(dvec2(-500.0, 900.0))], length);
        build(&mut world, chain(kind, PIVOT, 0..4, length).chain([contrary; 3]));
        run(&mut world, 240);
        for ball in balls(&world) {
            assert!(
                ball.position.cmpgt(DVec2::ZERO).all()
                    && ball.position.cmplt(world.settings().size).all()
            );
        }
        assert!(
            links(&world).iter().all(|link| link.tension.is_finite()) && energy(&world).is_finite()
        );
    }
}

#[test]
fn a_spring_too_stiff_to_swing_acts_as_a_rod() {
    let mut world = hung(
        settings(1.0, 500.0),
        spring(1e12, 0.0),
        100.0,
        &[at(PIVOT + dvec2(0.0, 200.0), 10.0)],
    );
    run_until_at_rest(&mut world, 2);
    assert_at(world.ball(0).position, PIVOT.x, PIVOT.y + 100.0, 0.01);
}

#[test]
fn chains_across_bands_hardly_stretch() {
    let mut world = hanging_chains(400, Workers::new(2));
    let mut worst = 0.0_f64;
    for _ in 0..120 {
        world.step(&[]);
        worst = worst.max(worst_stretch(&links(&world), &balls(&world)));
    }
    assert!(worst < 0.01, "{worst}");
}

#[test]
fn a_net_across_bands_holds_alike_on_any_threads() {
    const WIDTH: usize = 140;
    let place = |slot: usize| dvec2((slot % WIDTH) as f64, (slot / WIDTH) as f64) * 8.0 + 60.0;
    let knot = |slot| moving(at(place(slot), 2.0), (slot / WIDTH) as f64, 0.0);
    let knots: Vec<_> = (0..30 * WIDTH).map(knot).collect();
    let hashes = [1, 3].map(|threads| {
        let mut world = World::new(settings(0.5, 500.0), &[], Workers::new(threads));
        world.add(&exact(&knots), 1).unwrap();
        let rod = |a, b| link(Rod, [a, LinkEnd::Ball(b)], 8.0);
        let hooks = (0..WIDTH).map(|slot| rod(LinkEnd::Point(place(slot) - DVec2::Y * 8.0), slot));
        let across = (0..knots.len()).filter(|slot| slot % WIDTH > 0);
        let across = across.map(|slot| rod(LinkEnd::Ball(slot - 1), slot));
        let down = (WIDTH..knots.len()).map(|slot| rod(LinkEnd::Ball(slot - WIDTH), slot));
        build(&mut world, hooks.chain(across).chain(down));
        run(&mut world, 60);
        let stretch = worst_stretch(&links(&world), &balls(&world));
        assert!(stretch < 0.01, "{stretch}");
        world.hash()
    });
    assert_eq!(hashes[0], hashes[1]);
}
