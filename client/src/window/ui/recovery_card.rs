//! The card that offers to restore the work that the last run left unsaved.

use std::path::Path;

use egui::{Align2, Context, Label, Rect, RichText};

use super::{
    Layout, theme,
    widgets::{Chip, area, chips},
};
use crate::window::action::Action;

/// The card's greatest width, in points.
const MAX_WIDTH: f32 = 420.0;

/// Gives the space that the card took, and the user's answer if there is one.
pub fn show(context: &Context, layout: &Layout, path: &Path) -> (Rect, Option<Action>) {
    let width = MAX_WIDTH.min(layout.world.width()) - theme::card().total_margin().sum().x;
    let describe = |action: Action| {
        let label = action.label();
        Chip::with_icon(label.icon, &format!("{}  ({})", label.title, label.key)).hint(label.hint)
    };
    let area = area("recovery".into()).fixed_pos(layout.notices).pivot(Align2::CENTER_TOP);
    let shown = area.show(context, |ui| {
        let card = theme::card().show(ui, |ui| {
            ui.set_width(width.max(0.0));
            ui.label("Your unsaved work from last time was kept in");
            ui.add(Label::new(RichText::new(path.display().to_string()).small().weak()).wrap());
            chips(ui, 2, &[Action::Restore, Action::DismissRecovery], describe)
        });
        card.inner
    });
    (shown.response.rect, shown.inner)
}

#[cfg(test)]
mod tests {
    use egui::{Pos2, RawInput, vec2};

    use super::*;

    #[test]
    fn the_card_stays_on_the_screen_and_clear_of_the_tools() {
        let path = Path::new("/Users/somebody/Library/Application Support/ballpit/recovered.json");
        for size in [[320.0, 568.0], [844.0, 390.0], [1024.0, 640.0], [1280.0, 800.0]] {
            let (context, screen) =
                (Context::default(), Rect::from_min_size(Pos2::ZERO, size.into()));
            theme::install(&context);
            let layout = Layout::new(screen, vec2(1280.0, 720.0), false, &Default::default());
            let mut card = Rect::NOTHING;
            // egui measures an area in its first frame, and places it in the second.
            for _ in 0..2 {
                let input = RawInput { screen_rect: Some(screen), ..RawInput::default() };
                let _ = context.run(input, |context| card = show(context, &layout, path).0);
            }
            assert!(card.is_positive() && screen.contains_rect(card), "{size:?}: {card}");
            assert!(
                !card.intersects(layout.toolbar) && !card.intersects(layout.top_bar),
                "{size:?}"
            );
        }
    }
}
