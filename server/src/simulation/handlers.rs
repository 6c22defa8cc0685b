//! What each command does.

use std::time::Instant;

use ballpit_protocol::{
    BallId, Command, ErrorCode, PlayerId, Refusal, Role,
    command::{Load, Step, Undo, Undoable},
    part::PartList,
    reply::{Ids, Invites, ListedParts, Loaded, PlayerList, ReplyBody, Saved},
};

use super::state::Simulation;
use crate::{
    sandbox::{Author, DecodedScene, RasterStroke, Sandbox, presets},
    session::Deferred,
};

/// The part of a command that runs on the simulation's thread, between two ticks.
pub type Handler = Box<dyn FnOnce(&mut Simulation, Caller) -> Result<Completion, Refusal> + Send>;

#[derive(Clone, Copy)]
pub struct Caller {
    pub player: PlayerId,
    pub role: Role,
    pub is_subscription: bool,
}

impl Caller {
    fn author(self, extend: bool) -> Author {
        Author { player: self.player, role: self.role, extend }
    }
}

pub enum Completion {
    Reply(Deferred<ReplyBody>),
    /// The reply is sent when the ticks have run.
    Step(Step),
}

/// Does the part of `command` that needs no sandbox, and returns the rest. A command has up to three
/// parts on three threads: this one, the [`Handler`], and a deferred reply.
pub fn prepare(command: Command) -> Result<Handler, Refusal> {
    Ok(match command {
        Command::Spawn(Undoable { action, extend }) => {
            edit(move |sandbox, by| sandbox.spawn(&action, by.author(extend)).map(ids))
        }
        Command::Remove(Undoable { action, extend }) => {
            edit(move |sandbox, by| sandbox.remove(&action, by.author(extend)).map(ids))
        }
        Command::Edit(Undoable { action, extend }) => {
            edit(move |sandbox, by| sandbox.edit(&action, by.author(extend)).map(done))
        }
        Command::Build(Undoable { action, extend }) => {
            edit(move |sandbox, by| sandbox.build_parts(&action.parts, by.author(extend)).map(done))
        }
        Command::Paint(stroke) => {
            let stroke = RasterStroke::new(&stroke);
            edit(move |sandbox, by| sandbox.add_stroke(&stroke, by.author(stroke.extend)).map(done))
        }
        Command::Undo(Undo { balls, player: None }) => {
            edit(move |sandbox, by| sandbox.undo(balls == Some(true), by.author(false)).map(ids))
        }
        Command::Undo(Undo { player: Some(player), .. }) => edit(move |sandbox, by| {
            if by.role < Role::Host {
                let message =
                    format!("undo with a player needs the host role, and you are a {}", by.role);
                return Err(Refusal::new(ErrorCode::Forbidden, message));
            }
            sandbox.undo_player(player).map(ids)
        }),
        Command::Redo => edit(|sandbox, by| sandbox.redo(by.author(false)).map(ids)),
        Command::ClearPaint => edit(|sandbox, _| sandbox.clear_paint().map(done)),

        Command::Reset(reset) => try_run(move |sim, _| sim.sandbox.reset(reset.seed).map(ids)),
        Command::Energize(kick) => {
            try_run(move |sim, by| sim.sandbox.energize(&kick, by.role).map(ids))
        }
        Command::Explode(blast) => {
            try_run(move |sim, by| sim.sandbox.explode(&blast, by.role).map(ids))
        }
        Command::Grab(grab) => {
            try_run(move |sim, by| sim.sandbox.grab(&grab, by.player, by.role).map(done))
        }
        Command::Release => run(|sim, by| sim.sandbox.grabs.release(by.player)),
        Command::Cursor(at) => {
            let position = at.x.zip(at.y).map(|(x, y)| [x.0 as f32, y.0 as f32]);
            run(move |sim, by| sim.players.set_cursor(by.player, position))
        }

        Command::Set(set) => run(move |sim, _| {
            sim.sandbox.set(&set);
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
            try_run(|sim, _| load(sim, scene))
        }

        Command::Invite => try_run(|sim, _| {
            Ok(reply(ReplyBody::Invites(Invites { invites: sim.invites.clone() })))
        }),
        Command::Players => try_run(|sim, _| {
            Ok(reply(ReplyBody::Players(PlayerList { players: sim.players.list() })))
        }),
        Command::Parts(selection) => try_run(move |sim, _| {
            let parts = sim.sandbox.read_parts(selection.names.as_deref())?;
            Ok(deferred(|| ReplyBody::Parts(ListedParts { parts: PartList(parts()) })))
        }),
        Command::Stats => try_run(|sim, _| {
            let stats = sim.stats();
            Ok(deferred(|| ReplyBody::Stats(Box::new(stats()))))
        }),
        Command::Save => try_run(|sim, _| {
            let scene = sim.sandbox.save();
            Ok(deferred(|| ReplyBody::Saved(Saved { scene: Box::new(scene()) })))
        }),
        Command::Get(selection) => {
            try_run(move |sim, by| sim.sandbox.get(&selection, by.is_subscription).map(reply))
        }
        // The connection keeps the subscription, and sends a `get` for each event.
        Command::Subscribe(subscribe) => {
            try_run(|sim, _| sim.sandbox.balls.slots(&subscribe.ids.unwrap_or_default()).map(done))
        }
    })
}

fn load(sim: &mut Simulation, decoded: DecodedScene) -> Result<Completion, Refusal> {
    let is_saved_work = decoded.scene.state.is_some();
    let loaded = sim.sandbox.load(decoded)?;
    sim.apply_sandbox_config();
    // Saved work goes on from here, and is offered again if the window closes on it.
    sim.user_edits = is_saved_work.into();
    Ok(reply(ReplyBody::Loaded(Loaded { ids: loaded, air: sim.sandbox.air() })))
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

/// For a command that builds something, which counts as unsaved work.
fn edit(
    handler: impl FnOnce(&mut Sandbox, Caller) -> Result<Completion, Refusal> + Send + 'static,
) -> Handler {
    try_run(|sim, by| handler(&mut sim.sandbox, by).inspect(|_| sim.user_edits += 1))
}

fn deferred(body: impl FnOnce() -> ReplyBody + Send + 'static) -> Completion {
    Completion::Reply(Box::new(body))
}

fn reply(body: ReplyBody) -> Completion {
    deferred(|| body)
}

fn ids(ids: Vec<BallId>) -> Completion {
    reply(ReplyBody::Ids(Ids { ids }))
}

fn done<T>(_: T) -> Completion {
    reply(ReplyBody::Done {})
}
