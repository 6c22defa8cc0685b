//! Snapshots and link events for tests, made without a server.

use std::{sync::Arc, time::Duration};

use ballpit_protocol::{
    BallId, Color, CommandKind, PlayerId, Role, Tick,
    identity::Player,
    paint::Paint,
    scene::{Collision, Top},
    stream::{
        BallInfo, Flags, Motion, RoomSettings, Rotation, Snapshot, SnapshotHeader, quantise,
        quantise_angle,
    },
};

use crate::session::{LinkEvent, ReceivedSnapshot, Session};

const RADIUS: f64 = 10.0;

/// A 1280 × 720 world at `tick`, on time, with balls 0, 1, … at `positions`.
pub fn snapshot(tick: u64, positions: &[[f64; 2]]) -> Snapshot {
    let info = |id| BallInfo::new(BallId(id as u64), RADIUS, Color::PALETTE[0]);
    let motion = Motion {
        positions: positions.iter().copied().map(quantise).collect(),
        displacements: vec![[0; 2]; positions.len()],
        flags: vec![Flags::default(); positions.len()],
        rotation: Rotation::default(),
        ticks: 1,
    };
    let settings = RoomSettings {
        preset: None,
        scene: 0,
        size: [1280.0, 720.0],
        top: Top::Closed,
        gravity: [0.0; 2],
        restitution: 1.0,
        friction: 0.0,
        rolling_friction: 0.0,
        collision: Collision::Momentum,
        background: Color(0xeadab8),
        air: None,
        pixels_per_meter: None,
        view: Vec::new(),
        time_scale: 1.0,
        paused: false,
        locked: false,
        allow: CommandKind::switchable(),
        interval_micros: 16_667,
    };
    Snapshot {
        header: SnapshotHeader {
            sequence: tick,
            tick: Tick(tick),
            micros: tick * 1_000_000 / 60,
            clients: 1,
            is_at_rest: false,
        },
        settings: Arc::new(settings),
        terrain: None,
        paint: Paint::default(),
        annotations: Default::default(),
        balls: Arc::new((0..positions.len()).map(info).collect()),
        motion: Arc::new(motion),
        coverage: Default::default(),
        cursors: Arc::default(),
    }
}

pub fn paused(mut snapshot: Snapshot) -> Snapshot {
    Arc::make_mut(&mut snapshot.settings).paused = true;
    snapshot
}

/// Gives the balls these angles, in radians.
pub fn turned(mut snapshot: Snapshot, angles: &[f64]) -> Snapshot {
    let angles: Vec<_> = angles.iter().copied().map(quantise_angle).collect();
    Arc::make_mut(&mut snapshot.motion).rotation =
        Rotation { turned: vec![0; angles.len()], angles };
    snapshot
}

pub fn player(role: Role) -> Player {
    Player { id: PlayerId(1), name: "Tester".into(), role, color: Color::PALETTE[1] }
}

pub fn received(snapshot: Snapshot, at: Duration) -> LinkEvent {
    LinkEvent::Snapshot(ReceivedSnapshot { snapshot, terrain: Arc::default(), at, bytes: 0 })
}

/// Has `session` join, see `snapshot` and time the round trip.
pub fn join(session: &mut Session, role: Role, snapshot: Snapshot, round_trip: Duration) {
    session.handle(LinkEvent::Welcome(player(role)));
    session.handle(received(snapshot, Duration::ZERO));
    session.take_outbox();
    session.handle(reply(r#"{"ok":true,"tick":0,"players":[]}"#, round_trip));
}

pub fn reply(text: &str, at: Duration) -> LinkEvent {
    LinkEvent::Reply { text: text.into(), at }
}
