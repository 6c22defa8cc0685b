//! The controls around the world: two bars, one panel at a time, charts and notices.

mod bars;
mod charts;
mod figures;
mod host;
mod layout;
pub mod logo;
mod notices;
mod people;
mod reference;
pub mod theme;
mod widgets;

use ballpit_protocol::BallId;
use egui::{Align, Area, Context, Layout as Flow, RichText, ScrollArea, Ui, Vec2};

pub use self::layout::Layout;
use super::{App, action::Action};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Panel {
    Host,
    View,
    People,
    Network,
    Help,
    Ball(BallId),
}

impl Panel {
    /// Those that have a button in the top bar.
    pub const TABS: [Self; 5] = [Self::Host, Self::View, Self::People, Self::Network, Self::Help];

    pub fn ball(self) -> Option<BallId> {
        match self {
            Self::Ball(ball) => Some(ball),
            _ => None,
        }
    }
}

pub fn show(context: &Context, app: &mut App, layout: &Layout) {
    bars::top(context, app, layout);
    if app.session.snapshot().is_some() {
        charts::show(context, app, layout);
        if !layout.is_dock_covered {
            bars::dock(context, app, layout);
        }
    }
    if let Some(panel) = app.panel {
        let inner = layout.panel - theme::card().total_margin();
        Area::new("panel".into()).fixed_pos(layout.panel.min).show(context, |ui| {
            theme::card().show(ui, |ui| {
                ui.set_width(inner.width());
                ui.set_height(inner.height());
                show_panel(ui, app, panel);
            });
        });
    }
    notices::show(context, app, layout);
}

fn show_panel(ui: &mut Ui, app: &mut App, panel: Panel) {
    let title = Action::Open(panel).label().title;
    ui.horizontal(|ui| {
        ui.set_height(28.0);
        let title = panel.ball().map_or(title.to_owned(), |id| format!("{title} {id}"));
        ui.label(RichText::new(title).heading().strong());
        ui.with_layout(Flow::right_to_left(Align::Center), |ui| {
            widgets::action_button(ui, app, Action::Close, Vec2::splat(28.0));
        });
    });
    ScrollArea::vertical().id_salt(title).auto_shrink(false).show(ui, |ui| match panel {
        Panel::Host => host::show(ui, app),
        Panel::View => reference::overlays(ui, app),
        Panel::People => people::show(ui, app),
        Panel::Network => figures::network(ui, &mut app.session),
        Panel::Help => reference::help(ui, app),
        Panel::Ball(ball) => figures::ball(ui, &mut app.session, ball),
    });
}
