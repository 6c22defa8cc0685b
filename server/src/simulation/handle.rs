//! The way into the simulation's thread, where the slow part of a command is done beforehand.

use std::sync::{Arc, mpsc};

use ballpit_protocol::{Command, Refusal, Request, Scene, command::Load};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use super::{
    Message, Setup, Simulation,
    commands::{Job, Order},
};
use crate::{
    access::Policy,
    authority::{Answer, Authority, Input, Question},
    presets,
    sandbox::{Blueprint, Brushwork, Landscape, Later},
    vital,
};

/// A stroke of up to this much effort is rasterised on the spot, in about 0.2 ms and 128 KiB.
const QUICK_STROKE: usize = 32_000;

#[derive(Clone)]
pub struct Handle {
    inbox: mpsc::Sender<Message>,
    policy: Arc<Policy>,
    /// Large strokes take turns until they have applied, which bounds their time and memory.
    easel: Arc<Semaphore>,
}

impl Handle {
    pub fn start(setup: Setup, policy: Policy) -> Self {
        let (inbox, messages) = mpsc::channel();
        vital::spawn("simulation", move || Simulation::new(setup).run(&messages));
        Self { inbox, policy: Arc::new(policy), easel: Arc::new(Semaphore::new(1)) }
    }

    /// The thread outlives every handle, or takes the process with it.
    fn send(&self, message: Message) {
        let _ = self.inbox.send(message);
    }

    pub async fn set_landscape(&self, landscape: Landscape) -> Result<(), Refusal> {
        let (reply, outcome) = oneshot::channel();
        self.send(Message::Landscape { landscape, reply });
        outcome.await.unwrap_or(Ok(()))
    }

    /// The sandbox and its revision, unless that is still `since`.
    pub async fn checkpoint(&self, since: Option<u64>) -> Option<(u64, Later<Scene>)> {
        let (reply, checkpoint) = oneshot::channel();
        self.send(Message::Checkpoint { since, reply });
        checkpoint.await.ok()?
    }
}

impl Authority for Handle {
    fn submit(&self, input: Input) {
        let (player, question, reply) = match input {
            Input::Admit { visitor, reply } => {
                return drop(reply.send(self.policy.admit(&visitor)));
            }
            Input::Join { name, role, reply } => {
                return self.send(Message::Join { name, role, reply });
            }
            Input::Abandon(player) => return self.send(Message::Abandon(player)),
            Input::Leave(player) => return self.send(Message::Leave(player)),
            Input::Ask { player, question, reply } => (player, question, reply),
        };
        let Request { command, reference } = match question {
            Question::Command(request) => request,
            Question::Sample(get) => {
                let order = Order::Sample(get);
                return self.send(Message::Job(Job { player, order, reference: None, reply }));
            }
        };
        let is_slow = match &command {
            Command::Paint(stroke) => Brushwork::effort(stroke) > QUICK_STROKE,
            other => matches!(other, Command::Load(_)),
        };
        let turns = matches!(command, Command::Paint(_)).then(|| self.easel.clone());
        let handle = self.clone();
        let deliver = move |turn| match prepare(command, turn) {
            Ok(order) => handle.send(Message::Job(Job { player, order, reference, reply })),
            Err(refusal) => drop(reply.send(Answer::refusal(reference, refusal))),
        };
        if !is_slow {
            return deliver(None);
        }
        tokio::spawn(async move {
            let turn = match turns {
                Some(turns) => turns.acquire_owned().await.ok(),
                None => None,
            };
            tokio::task::spawn_blocking(|| deliver(turn)).await
        });
    }
}

fn prepare(command: Command, turn: Option<OwnedSemaphorePermit>) -> Result<Order, Refusal> {
    let scene = match command {
        Command::Paint(stroke) => return Ok(Order::Paint(Brushwork::new(&stroke), turn)),
        Command::Load(Load::Preset { preset }) => presets::scene(preset),
        Command::Load(Load::Scene { scene }) => *scene,
        other => return Ok(Order::Command(other)),
    };
    Ok(Order::Load(Box::new(Blueprint::new(scene, None)?)))
}
