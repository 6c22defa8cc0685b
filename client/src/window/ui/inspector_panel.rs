//! The inspector: the exact numbers of one ball or part, and what can be done with it.

use ballpit_protocol::{
    Command, CommandKind,
    command::{Build, Edit, Remove},
    part::{PartFields, PartKind, PartList},
    text::PartName,
};
use egui::Ui;

use super::{
    UiState, ball_panel, part_panel,
    widgets::{Chip, action_chips, chips, locked, note, section},
};
use crate::{
    session::{Session, Severity},
    window::{
        action::Action,
        history::History,
        measurements::{Quantity, Reading, Subject},
    },
};

pub fn show(ui: &mut Ui, state: &mut UiState) {
    let Some(subject) = state.selected else { return };
    let (kind, actions) = match subject {
        Subject::Ball(_) => {
            (CommandKind::Edit, &[Action::Follow, Action::Trail, Action::Remove][..])
        }
        Subject::Part(_) => (CommandKind::Build, &[Action::Remove][..]),
    };
    if !state.session.snapshot().is_some_and(|snapshot| subject.exists(snapshot)) {
        note(ui, "It is not in the world. Inspect another ball or part by clicking it.");
        return;
    }
    action_chips(ui, state, actions);

    let UiState { session, history, measurements, form, output, .. } = state;
    let Some(reading) = measurements.reading(subject) else { return };
    locked(ui, session.denial(kind), |ui| match reading {
        Reading::Ball(ball) => {
            if let Some((change, id)) = ball_panel::show(ui, form, ball).zip(ball.id) {
                history.record_step(session, Command::Edit, Edit::Alike { ids: vec![id], change });
            }
        }
        Reading::Part(part) => {
            // A zone's name is written in the world.
            if part.kind == Some(PartKind::Zone)
                && let Some(name) = form.text(ui, "Name", &part.name)
            {
                output.selected = rename(session, history, part, name).map(Subject::Part);
            }
            if let Some(change) = part_panel::show(ui, form, part) {
                history.record_step(
                    session,
                    Command::Build,
                    Build { parts: PartList(vec![change]), new: false },
                );
            }
        }
    });

    let quantities: Vec<_> =
        Quantity::ALL.into_iter().filter(|it| it.of(reading).is_some()).collect();
    if !quantities.is_empty() {
        section(ui, "Plot over time");
    }
    let describe = |it: Quantity| Chip::new(it.label().0).on(measurements.is_plotted(subject, it));
    if let Some(quantity) = chips(ui, 2, &quantities, describe) {
        measurements.toggle_plot(subject, quantity);
    }
    output.selected.iter().for_each(|renamed| measurements.rename(subject, renamed));
}

/// The server knows a part by its name, so this replaces it with a copy, in one step. Gives the
/// name if that was sent.
fn rename(
    session: &mut Session,
    history: &mut History,
    part: &PartFields,
    name: PartName,
) -> Option<PartName> {
    if Subject::Part(name.clone()).exists(session.snapshot()?) {
        session.notify(Severity::Warning, format!("there is already a part named {name}"));
        return None;
    }
    let parts = PartList(vec![PartFields { name: name.clone(), ..part.clone() }]);
    history.begin_step();
    history.record(session, Command::Remove, Remove::Parts { parts: vec![part.name.clone()] })?;
    history.record(session, Command::Build, Build { parts, new: true }).map(|_| name)
}
