//! What each button and key does.

use ballpit_protocol::{
    Command, CommandKind,
    command::{Energize, Remove, Spawn},
    identity::RoomName,
};

use super::App;
use crate::{
    session::Severity,
    window::{action::Action, measurements::Subject, platform_request::PlatformRequest, ui::Offer},
};

/// The factor by which one press of a bracket key resizes the brush.
const BRUSH_STEP: f32 = 1.25;

impl App {
    pub(super) fn perform(&mut self, action: Action) {
        if let Some(denial) = action.denial(&self.session) {
            return self.session.notify(Severity::Warning, denial);
        }
        let offer = self.offer();
        let Self { session, history, tools, .. } = self;
        match action {
            Action::Use(tool) => tools.options.tool = tool,
            // In the middle of a gesture, the rest of it would join another step.
            Action::Undo | Action::Redo if tools.is_busy() => {}
            Action::Undo => {
                tools.forget_strokes(history.last_step());
                history.undo(session);
            }
            Action::Redo => history.redo(session),
            Action::Spawn => {
                history.record_step(session, Command::Spawn, Spawn::Group(Box::default()))
            }
            Action::Energize => {
                let kick = Energize { undoable: Some(true), ..Energize::default() };
                history.record_step(session, |it| Command::Energize(it.action), kick);
            }
            Action::Reset => {
                let may_rewind = session.denial(CommandKind::Rewind).is_none();
                let offer = may_rewind.then(|| "Reset the balls".into());
                history.replace(session, &Command::Reset(Default::default()), offer);
            }
            Action::ClearPaint => {
                _ = history.replace(
                    session,
                    &Command::ClearPaint,
                    Some("Cleared the paint".into()),
                );
            }
            Action::Pause => _ = history.settings.send(session, Command::Pause),
            Action::Resume => _ = history.settings.send(session, Command::Resume),
            Action::Step => _ = session.send(&Command::Step(Default::default())),

            Action::OpenFile => self.platform_requests.push(PlatformRequest::Open),
            Action::Save => self.saving = self.saving.or_else(|| session.send(&Command::Save)),
            Action::SavePicture => self.wants_picture = session.snapshot().is_some(),

            Action::Remove | Action::Follow | Action::Trail => self.perform_on_selected(action),
            Action::Fit => self.camera.fit(),
            Action::Smaller => tools.options.resize(1.0 / BRUSH_STEP),
            Action::Larger => tools.options.resize(BRUSH_STEP),
            Action::Toggle(overlay) => self.overlays = &self.overlays ^ &[overlay].into(),
            Action::Open(panel) => self.panel = (self.panel != Some(panel)).then_some(panel),
            Action::Close if self.panel.is_some() => self.panel = None,
            Action::Close | Action::Dismiss => match offer {
                Some(Offer::TakeBack(_)) => history.withdraw_offer(),
                Some(Offer::Restore(_)) => self.recovered = None,
                Some(Offer::Leave) | None => {}
            },
            Action::Leave => self.platform_requests.push(PlatformRequest::Visit(RoomName::main())),
            Action::Restore => {
                let path = self.recovered.take_if(|_| matches!(offer, Some(Offer::Restore(_))));
                self.platform_requests.extend(path.map(PlatformRequest::Load));
            }
        }
    }

    fn perform_on_selected(&mut self, action: Action) {
        match (action, self.selected.clone()) {
            (Action::Follow, Some(Subject::Ball(ball))) => {
                self.camera.following = (self.camera.following != Some(ball)).then_some(ball);
            }
            (Action::Follow, _) if self.camera.following.is_some() => self.camera.following = None,
            (Action::Trail, Some(Subject::Ball(ball))) => self.trails.toggle(ball),
            (Action::Remove, Some(subject)) => {
                let remove = match subject {
                    Subject::Ball(ball) => Remove::Ids { ids: vec![ball] },
                    Subject::Part(name) => Remove::Parts { parts: vec![name] },
                };
                self.history.record_step(&mut self.session, Command::Remove, remove);
                self.panel = None;
            }
            _ => self.session.notify(Severity::Warning, "first right-click a ball, or use Inspect"),
        }
    }
}
