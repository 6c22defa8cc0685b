//! The card that offers to restore unsaved work, to take back what replaced the world, or to leave a
//! room that has closed.

use std::path::PathBuf;

use egui::{Align, Align2, Context, Label, Layout as Flow, Margin, Rect, RichText, Ui, Vec2, vec2};
use egui_phosphor::regular as icon;

use super::{
    Layout, theme,
    widgets::{Chip, IconButton, area, chips},
};
use crate::window::action::Action;

/// The card's greatest width in points, for the offer to restore and for the others.
const WIDTHS: [f32; 2] = [420.0, 340.0];

pub enum Offer {
    /// The last run left its unsaved work in this file.
    Restore(PathBuf),
    /// This has just been done.
    TakeBack(String),
    /// The room that a host is visiting has closed.
    Leave,
}

/// Gives the space that the card took, and the user's answer if there is one.
pub fn show(context: &Context, layout: &Layout, offer: &Offer) -> (Rect, Option<Action>) {
    let is_small = !matches!(offer, Offer::Restore(_));
    let card =
        if is_small { theme::card().inner_margin(Margin::symmetric(10, 6)) } else { theme::card() };
    let width =
        WIDTHS[usize::from(is_small)].min(layout.world.width()) - card.total_margin().sum().x;
    let describe = |action: Action| {
        let label = action.label();
        Chip::with_icon(label.icon, &format!("{}  ({})", label.title, label.key)).hint(label.hint)
    };
    let area = area("offer".into()).fixed_pos(layout.notices).pivot(Align2::CENTER_TOP);
    let shown = area.show(context, |ui| {
        let card = card.show(ui, |ui| {
            ui.set_width(width.max(0.0));
            match offer {
                Offer::Restore(path) => {
                    ui.label("Your unsaved work from last time was kept in");
                    ui.add(
                        Label::new(RichText::new(path.display().to_string()).small().weak()).wrap(),
                    );
                    chips(ui, 2, &[Action::Restore, Action::Dismiss], describe)
                }
                Offer::TakeBack(done) => take_back(ui, done),
                Offer::Leave => {
                    let label = Action::Leave.label();
                    let chip = Chip::with_icon(label.icon, label.title).on(true);
                    chip.show(ui, ui.available_width()).then_some(Action::Leave)
                }
            }
        });
        card.inner
    });
    (shown.response.rect, shown.inner)
}

fn take_back(ui: &mut Ui, done: &str) -> Option<Action> {
    let size = vec2(ui.available_width(), 32.0);
    let row = ui.allocate_ui_with_layout(size, Flow::right_to_left(Align::Center), |ui| {
        let keep = IconButton::new(icon::X, "Keep it", "Undo can still take it back.");
        let keeps = keep.show(ui, Vec2::splat(28.0));
        let undoes =
            Chip::with_icon(Action::Undo.label().icon, "Take it back").on(true).show(ui, 116.0);
        ui.with_layout(Flow::left_to_right(Align::Center), |ui| {
            ui.add(Label::new(done).truncate())
        });
        undoes.then_some(Action::Undo).or(keeps.then_some(Action::Dismiss))
    });
    row.inner
}

#[cfg(test)]
mod tests {
    use egui::{Pos2, RawInput};

    use super::*;
    use crate::window::ui::LayoutNeeds;

    #[test]
    fn the_card_stays_on_the_screen_and_clear_of_the_tools() {
        let path = "/Users/somebody/Library/Application Support/ballpit/recovered.json";
        let offer = Offer::Restore(path.into());
        for size in [[320.0, 568.0], [844.0, 390.0], [1024.0, 640.0], [1280.0, 800.0]] {
            let (context, screen) =
                (Context::default(), Rect::from_min_size(Pos2::ZERO, size.into()));
            theme::install(&context);
            let needs =
                LayoutNeeds { shape: vec2(1280.0, 720.0), panel: false, tray: false, charts: 0 };
            let layout = Layout::new(screen, needs);
            let mut card = Rect::NOTHING;
            // egui measures an area in its first frame, and places it in the second.
            for _ in 0..2 {
                let input = RawInput { screen_rect: Some(screen), ..RawInput::default() };
                let _ = context.run(input, |context| card = show(context, &layout, &offer).0);
            }
            assert!(card.is_positive() && screen.contains_rect(card), "{size:?}: {card}");
            assert!(
                !card.intersects(layout.toolbar) && !card.intersects(layout.top_bar),
                "{size:?}"
            );
        }
    }
}
