//! What each command does.

use std::{num::NonZero, time::Instant};

use ballpit_protocol::{
    BallId, Command, ErrorCode, PlayerId, Refusal, Role, Scene,
    command::{Load, Mark, OpenRoom, Remove, Rewind, Step, Undo, Undoable},
    identity::MarkId,
    reply::{Ids, ListedParts, Loaded, MarkReason, Marked, ReplyBody, Saved},
};

use super::{admin::AdminCommand, caller::Caller, state::Simulation};
use crate::{
    history::{Occasion, Timeline},
    sandbox::{DecodedScene, RasterStroke, Sandbox, presets},
    session::Deferred,
};

/// The part of a command that runs in the simulation, between two ticks.
pub type Handler = Box<dyn FnOnce(&mut Simulation, Caller) -> Result<Completion, Refusal> + Send>;

pub enum Completion {
    Reply(Deferred<ReplyBody>),
    /// The reply is sent when the ticks have run.
    Step(Step),
    /// The server does the rest, and replies.
    Admin(AdminCommand),
}

/// Does the part of `command` that needs no sandbox, and returns the rest. A command has up to three
/// parts on three threads: this one, the [`Handler`], and a deferred reply.
pub fn prepare(command: Command) -> Result<Handler, Refusal> {
    Ok(match command {
        Command::Spawn(Undoable { action, extend }) => {
            edit(move |sandbox, by| sandbox.spawn(&action, by.author(extend)).map(ids))
        }
        Command::Remove(Undoable { action, extend }) => {
            try_run(move |sim, by| remove(sim, by, action, extend))
        }
        Command::Edit(Undoable { action, extend }) => {
            let changes = action.into_changes();
            edit(move |sandbox, by| sandbox.edit(&changes, by.author(extend)).map(done))
        }
        Command::Build(Undoable { action, extend }) => {
            edit(move |sandbox, by| sandbox.build_parts(&action, by.author(extend)).map(done))
        }
        Command::Paint(stroke) => {
            let stroke = RasterStroke::new(&stroke);
            edit(move |sandbox, by| sandbox.add_stroke(&stroke, by.author(stroke.extend)).map(done))
        }
        Command::Undo(Undo { balls, player: None }) => {
            edit(move |sandbox, by| sandbox.undo(balls == Some(true), by.author(false)).map(ids))
        }
        Command::Undo(Undo { player: Some(player), .. }) => try_run(move |sim, by| {
            if by.role < Role::Host {
                let message =
                    format!("undo with a player needs the host role, and you are a {}", by.role);
                return Err(Refusal::new(ErrorCode::Forbidden, message));
            }
            let (ids, mark) = marked(sim, by, MarkReason::Undo, move |it| it.undo_player(player))?;
            let whose = sim.players.label(player);
            sim.log(by.player, format_args!("sent undo, for all the work of {whose}"));
            sim.note_work(by);
            Ok(reply(ReplyBody::Ids(Ids { ids, mark })))
        }),
        Command::Redo => edit(|sandbox, by| sandbox.redo(by.author(false)).map(ids)),
        Command::ClearPaint => try_run(|sim, by| {
            let ((), mark) = marked(sim, by, MarkReason::ClearPaint, Sandbox::clear_paint)?;
            sim.log(by.player, "sent clear_paint");
            sim.note_work(by);
            Ok(reply(ReplyBody::Marked(Marked { mark })))
        }),

        Command::Reset(reset) => try_run(move |sim, by| {
            let (ids, mark) = marked(sim, by, MarkReason::Reset, move |it| it.reset(reset.seed))?;
            sim.log(by.player, "sent reset");
            Ok(reply(ReplyBody::Ids(Ids { ids, mark })))
        }),
        Command::Energize(kick) => {
            play(move |sandbox, by| sandbox.energize(&kick, by.author(false)).map(ids))
        }
        Command::Explode(blast) => {
            play(move |sandbox, by| sandbox.explode(&blast, by.author(false)).map(ids))
        }
        Command::Grab(grab) => try_run(move |sim, by| {
            sim.sandbox
                .change(by.input_bytes, move |sandbox| sandbox.grab(&grab, by.author(false)))?;
            sim.players.note_pointing(by.player, by.connection);
            Ok(done(()))
        }),
        Command::Release(throw) => {
            play(move |sandbox, by| sandbox.release(&throw, by.author(false)).map(done))
        }
        Command::Cursor(at) => {
            let position = at.x.zip(at.y).map(|(x, y)| [x.0 as f32, y.0 as f32]);
            run(move |sim, by| {
                sim.players.set_cursor(by.player, position);
                sim.players.note_pointing(by.player, by.connection);
            })
        }

        Command::Set(set) => run(move |sim, by| {
            set.locked.into_iter().for_each(|is_locked| sim.set_locked(by, is_locked));
            sim.sandbox.change(by.input_bytes, move |sandbox| sandbox.set(&set));
            sim.apply_sandbox_config();
            sim.user_edits += 1;
        }),
        Command::Pause => run(|sim, _| {
            sim.cancel_steps();
            sim.clock.pause();
        }),
        Command::Resume => run(|sim, _| {
            sim.cancel_steps();
            sim.clock.resume(Instant::now());
        }),
        Command::Step(step) => try_run(move |sim, _| {
            sim.sandbox.balls.slots(step.ids.as_deref().unwrap_or_default())?;
            Ok(Completion::Step(step.clone()))
        }),
        Command::Load(source) => {
            let scene = match source {
                Load::Preset { preset } => presets::scene(preset),
                Load::Scene { scene } => *scene,
            };
            let scene = DecodedScene::new(scene, None)?;
            try_run(|sim, by| load(sim, by, scene))
        }

        Command::Mark(Mark { name }) => try_run(|sim, by| {
            let mark = sim.sandbox.mark(Occasion { name, ..by.occasion(MarkReason::Mark) })?;
            Ok(reply(ReplyBody::Marked(Marked { mark: Some(mark) })))
        }),
        Command::Rewind(to) => try_run(move |sim, by| rewind(sim, by, to)),
        Command::History => try_run(|sim, _| Ok(reply(ReplyBody::History(sim.sandbox.history())))),

        Command::Rename(rename) => try_run(move |sim, by| sim.rename(by, &rename.name).map(done)),
        Command::SetRole(change) => try_run(|sim, by| {
            let player = change.player;
            sim.set_role(by, change).map(|()| moderated(sim, player))
        }),
        Command::Kick(kick) => {
            try_run(move |sim, by| sim.kick(by, kick.player).map(|()| moderated(sim, kick.player)))
        }
        Command::Invite(options) => {
            try_run(|_, _| Ok(Completion::Admin(AdminCommand::Invite(options))))
        }
        Command::Share(options) => administer(|_| AdminCommand::Share(options)),
        Command::OpenRoom(options) => administer(|sim| open_room(sim, options)),
        Command::CloseRoom(options) => administer(|_| AdminCommand::CloseRoom(options)),
        Command::Rooms => administer(|_| AdminCommand::Rooms),

        Command::Players => try_run(|sim, by| Ok(reply(ReplyBody::Players(sim.list_players(by))))),
        Command::Parts(selection) => try_run(move |sim, _| {
            let parts = sim.sandbox.for_reading().read_parts(selection.names.as_deref())?;
            Ok(deferred(|| ReplyBody::Parts(ListedParts { parts: parts() })))
        }),
        Command::Stats => try_run(|sim, _| {
            let stats = sim.stats();
            Ok(deferred(|| ReplyBody::Stats(Box::new(stats()))))
        }),
        Command::Save => try_run(|sim, _| {
            let scene = sim.sandbox.for_reading().save();
            Ok(deferred(|| ReplyBody::Saved(Saved { scene: Box::new(scene()) })))
        }),
        Command::Get(selection) => try_run(move |sim, by| {
            sim.sandbox.for_reading().get(&selection, by.is_subscription).map(reply)
        }),
        // The connection fetches its events with a `listen` of its own making.
        Command::Listen(listen) => try_run(move |sim, by| {
            if by.is_subscription {
                return Ok(reply(ReplyBody::Events(sim.listeners.fetch(by.connection))));
            }
            sim.sandbox.balls.slots(listen.ids.as_deref().unwrap_or_default())?;
            sim.listeners.set(by.connection, by.role, &listen).map(done)
        }),
        // The connection keeps the subscription, and sends a `get` for each event.
        Command::Subscribe(subscribe) => {
            try_run(|sim, _| sim.sandbox.balls.slots(&subscribe.ids.unwrap_or_default()).map(done))
        }
    })
}

fn remove(
    sim: &mut Simulation,
    by: Caller,
    action: Remove,
    extend: bool,
) -> Result<Completion, Refusal> {
    let is_all = matches!(action, Remove::All { .. });
    let parts = if let Remove::Parts { parts } = &action { parts.len() } else { 0 };
    let change = move |sandbox: &mut Sandbox| sandbox.remove(&action, by.author(extend));
    let (ids, mark) = match is_all {
        true => marked(sim, by, MarkReason::Remove, change)?,
        false => (sim.sandbox.change(by.input_bytes, change)?, None),
    };
    if let Some(count) = NonZero::new(ids.len() + parts) {
        let what = if parts > 0 { "parts" } else { "balls" };
        sim.log(by.player, format_args!("sent remove, for {count} of the {what}"));
    }
    sim.note_work(by);
    Ok(reply(ReplyBody::Ids(Ids { ids, mark })))
}

fn load(sim: &mut Simulation, by: Caller, decoded: DecodedScene) -> Result<Completion, Refusal> {
    let is_saved_work = decoded.scene.state.is_some();
    let load = |timeline: &mut Timeline| timeline.replace(|sandbox| sandbox.load(decoded));
    let (ids, mark) = sim.sandbox.with_mark(by.occasion(MarkReason::Load), load)?;
    sim.apply_sandbox_config();
    sim.log(by.player, "sent load");
    // Saved work goes on from here, and is offered again if the window closes on it.
    sim.user_edits = is_saved_work.into();
    Ok(reply(ReplyBody::Loaded(Loaded { ids, air: sim.sandbox.air(), mark })))
}

fn rewind(sim: &mut Simulation, by: Caller, to: Rewind) -> Result<Completion, Refusal> {
    let mark = sim.sandbox.rewind(to, by.occasion(MarkReason::Rewind))?;
    sim.cancel_steps();
    sim.clock.pause();
    sim.apply_sandbox_config();
    sim.user_edits += 1;
    match to {
        Rewind::Mark { mark } => sim.log(by.player, format_args!("sent rewind, to mark {mark}")),
        Rewind::Ticks { ticks, .. } => {
            sim.log(by.player, format_args!("sent rewind, by {ticks} ticks"))
        }
    }
    Ok(reply(ReplyBody::Marked(Marked { mark })))
}

/// What a host of `main` loses there, they lose in every room before the reply.
fn moderated(sim: &Simulation, player: PlayerId) -> Completion {
    let demoted = sim.demoted_key(player).map(AdminCommand::Demote);
    demoted.map_or_else(|| done(()), Completion::Admin)
}

/// Makes a destructive change, and returns with its outcome the mark that takes it back.
fn marked<T>(
    sim: &mut Simulation,
    by: Caller,
    reason: MarkReason,
    change: impl Fn(&mut Sandbox) -> Result<T, Refusal> + Send + Sync + 'static,
) -> Result<(T, Option<MarkId>), Refusal> {
    sim.sandbox.with_mark(by.occasion(reason), |timeline| timeline.change(by.input_bytes, change))
}

fn open_room(
    sim: &mut Simulation,
    OpenRoom { name, preset, scene, paused }: OpenRoom,
) -> AdminCommand {
    let (scene, paused): (Deferred<Scene>, _) = match (preset, scene) {
        (Some(preset), _) => (Box::new(move || presets::scene(preset)), paused),
        (None, Some(scene)) => (Box::new(|| *scene), paused),
        (None, None) => {
            (Box::new(sim.sandbox.for_reading().save()), paused.or(Some(sim.clock.is_paused())))
        }
    };
    AdminCommand::OpenRoom { name, scene: Box::new(|| DecodedScene::new(scene(), None)), paused }
}

fn try_run(
    handler: impl FnOnce(&mut Simulation, Caller) -> Result<Completion, Refusal> + Send + 'static,
) -> Handler {
    Box::new(handler)
}

/// For a command that is never refused, and whose reply has no fields.
fn run(handler: impl FnOnce(&mut Simulation, Caller) + Send + 'static) -> Handler {
    try_run(|sim, by| {
        handler(sim, by);
        Ok(done(()))
    })
}

/// For a command that changes the sandbox and nothing else.
fn play(
    handler: impl Fn(&mut Sandbox, Caller) -> Result<Completion, Refusal> + Send + Sync + 'static,
) -> Handler {
    try_run(|sim, by| sim.sandbox.change(by.input_bytes, move |sandbox| handler(sandbox, by)))
}

/// The same, for a command that builds something.
fn edit(
    handler: impl Fn(&mut Sandbox, Caller) -> Result<Completion, Refusal> + Send + Sync + 'static,
) -> Handler {
    try_run(|sim, by| play(handler)(sim, by).inspect(|_| sim.note_work(by)))
}

/// For a command that only a host of `main` may send.
fn administer(command: impl FnOnce(&mut Simulation) -> AdminCommand + Send + 'static) -> Handler {
    try_run(|sim, by| {
        if !sim.is_server_host(by) {
            let message =
                format!("that needs a host of main, and you are a host of {} only", sim.name);
            return Err(Refusal::new(ErrorCode::Forbidden, message));
        }
        Ok(Completion::Admin(command(sim)))
    })
}

fn deferred(body: impl FnOnce() -> ReplyBody + Send + 'static) -> Completion {
    Completion::Reply(Box::new(body))
}

fn reply(body: ReplyBody) -> Completion {
    deferred(|| body)
}

fn ids(ids: Vec<BallId>) -> Completion {
    reply(ReplyBody::Ids(Ids { ids, mark: None }))
}

fn done<T>(_: T) -> Completion {
    reply(ReplyBody::Done {})
}
