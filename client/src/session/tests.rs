use ballpit_protocol::{
    Preset, Role,
    command::{Energize, Load, Reset},
    stream::{Packet, SnapshotHistory},
};

use super::*;
use crate::fixture::{join, paused, player, received, reply, snapshot};

const LATENCY: Duration = Duration::from_millis(20);
const ACCEPTED: &str = r#"{"ok":true,"tick":1}"#;

fn joined(role: Role) -> Session {
    let mut session = Session::default();
    join(&mut session, role, paused(snapshot(600, &[[1.0, 1.0], [2.0, 2.0]])), LATENCY);
    session
}

fn notices(session: &Session) -> Vec<&str> {
    session.notices.showing(session.now()).map(|notice| notice.text.as_str()).collect()
}

fn shown(session: &Session) -> Vec<[f32; 2]> {
    session.playback().interpolation().unwrap().balls().map(|ball| ball.position).collect()
}

#[test]
fn replies_settle_commands_in_order_and_a_refusal_shows_for_a_while() {
    let mut session = joined(Role::Player);
    let requests = [(); 3].map(|()| session.send(&Command::Undo(Default::default())).unwrap());
    session.handle(reply(ACCEPTED, LATENCY));
    session.handle(reply(r#"{"ok":false,"error":{"code":"limit","message":"no\u001b"}}"#, LATENCY));

    let statuses = requests.map(|request| session.request_status(request));
    assert_eq!(
        statuses,
        [
            RequestStatus::Accepted(LATENCY),
            RequestStatus::Refused(ErrorCode::Limit),
            RequestStatus::Pending
        ]
    );
    let [notice] = notices(&session)[..] else { panic!("{:?}", notices(&session)) };
    assert!(notice.starts_with("no") && !notice.contains('\u{1b}'), "{notice:?}");
    session.advance(Duration::from_secs(15));
    assert!(notices(&session).is_empty());
}

#[test]
fn what_the_role_may_not_do_is_explained_and_not_sent() {
    let mut session = joined(Role::Viewer);
    assert_eq!(session.send(&Command::Reset(Reset::default())), None);
    assert!(session.take_outbox().is_empty());
    assert_eq!(notices(&session), ["reset needs the player role, and you are a viewer"]);
}

#[test]
fn a_server_that_never_answers_is_sent_only_so_much() {
    let mut session = joined(Role::Host);
    for _ in 0..10 * MAX_PENDING {
        session.send(&Command::Energize(Energize::default()));
    }
    assert_eq!(session.take_outbox().len(), MAX_PENDING);
    assert_eq!(notices(&session), ["the server is not answering"]);
}

#[test]
fn silence_is_a_stall_unless_the_world_is_paused() {
    for (snapshot, is_stall) in [(snapshot(0, &[]), true), (paused(snapshot(0, &[])), false)] {
        let mut session = Session::default();
        join(&mut session, Role::Viewer, snapshot, LATENCY);
        session.advance(Duration::from_secs(1));
        assert!(!session.is_stalled());
        session.advance(Duration::from_secs(3));
        assert_eq!(session.is_stalled(), is_stall);
    }
}

#[test]
fn a_link_that_goes_silent_while_the_world_is_paused_is_probed_and_found_stalled() {
    for answers in [true, false] {
        let mut session = joined(Role::Viewer);
        let probed = HEARTBEAT + Duration::from_secs(1);
        session.advance(probed);
        assert_eq!(session.take_outbox(), [r#"{"cmd":"get","ids":[]}"#]);
        if answers {
            session.handle(reply(r#"{"ok":true,"tick":1,"balls":[]}"#, probed));
        }
        session.advance(probed + STALL + LATENCY);
        assert_eq!((session.is_stalled(), session.take_outbox()), (!answers, vec![]));
    }
}

#[test]
fn after_a_restart_only_the_new_world_shows() {
    let mut session = joined(Role::Host);
    session.advance(LATENCY);
    let unanswered = session.send(&Command::Undo(Default::default())).unwrap();
    session.handle(LinkEvent::Disconnected(Disconnect::closed("")));
    assert_eq!(
        *session.status(),
        ConnectionStatus::Offline(Disconnect::temporary("the server went away"))
    );
    assert_eq!(session.request_status(unanswered), RequestStatus::Lost);
    assert!(session.take_outbox().is_empty());

    // The new server's ids, ticks and clock all start again from zero.
    session.advance(Duration::from_secs(5));
    session.handle(LinkEvent::Welcome(player(Role::Host)));
    for tick in 0..10 {
        let at = Duration::from_secs(5) + Duration::from_secs(tick) / 60;
        session.handle(received(snapshot(tick, &[[500.0, tick as f64]]), at));
        session.advance(at);
        assert!(matches!(shown(&session)[..], [[500.0, _]]));
    }
    assert!(shown(&session)[0][1] > 6.0, "it plays on the new server's clock");
    assert_eq!(notices(&session), ["Connected again"]);
}

#[test]
fn a_receiver_that_missed_messages_waits_for_the_next_greeting() {
    let history = SnapshotHistory::relayed(None, snapshot(0, &[[1.0, 1.0]]));
    let keyframe = history.full_stream(None).packets;
    let greeting = Packet::greeting(&player(Role::Player));
    let mut receiver = StreamReceiver::default();
    receiver.skip_to_greeting();
    let mut snapshots_in = |packets: &[Packet]| {
        let chunks = packets.iter().flat_map(Packet::chunks);
        let events = chunks.map(|chunk| receiver.receive(&chunk, LATENCY).unwrap());
        events.filter(|event| matches!(event, Some(LinkEvent::Snapshot(_)))).count()
    };
    assert_eq!(snapshots_in(&keyframe), 0);
    assert_eq!(snapshots_in(&[&greeting[..], &keyframe].concat()), 1);
}

#[test]
fn loading_an_opaque_image_says_which_colour_is_air() {
    let mut session = joined(Role::Host);
    for body in [r#""ids":[]"#, r##""ids":[],"air":"#ff00ff""##] {
        session.send(&Command::Load(Load::Preset { preset: Preset::Hills }));
        session.handle(reply(&format!(r#"{{"ok":true,"tick":1,{body}}}"#), LATENCY));
    }
    let [notice] = notices(&session)[..] else { panic!("{:?}", notices(&session)) };
    assert!(notice.starts_with("took magenta (#ff00ff) for air"), "{notice}");
}

#[test]
fn the_time_before_the_first_frame_is_no_part_of_the_round_trip() {
    let (mut session, start) = (Session::default(), Duration::from_secs(3));
    session.handle(LinkEvent::Welcome(player(Role::Player)));
    session.advance(start);
    assert!(!session.is_stalled());
    assert_eq!(session.take_outbox().len(), 1);
    session.handle(reply(ACCEPTED, start + LATENCY));
    assert_eq!(session.link_stats.round_trip, Some(LATENCY));
}
