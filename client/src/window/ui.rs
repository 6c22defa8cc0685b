//! The controls around the world: two bars, one panel at a time, charts and notices.
//!
//! Each control is given only what it shows. It sends commands through the session, and leaves
//! any change to the window itself in [`UiOutput`].

mod bars;
mod charts;
mod help_panel;
mod inspector_panel;
mod layout;
pub mod logo;
mod network_panel;
mod notices;
mod people_panel;
mod recovery_card;
mod scene_panel;
pub mod theme;
mod view_panel;
mod widgets;

use std::{collections::BTreeSet, path::Path};

use ballpit_protocol::scene::Overlay;
use egui::{Align, Context, Layout as Flow, Rect, RichText, ScrollArea, Ui, Vec2};

pub use self::layout::Layout;
use self::{layout::GAP, widgets::ActionButtons};
use super::{action::Action, panel::Panel, platform_request::PlatformRequest, tools::ToolOptions};
use crate::session::Session;

/// What the controls show in one frame.
pub struct UiState<'a> {
    pub session: &'a mut Session,
    pub tool_options: &'a mut ToolOptions,
    /// Whether a tool is in the middle of a gesture.
    pub is_dragging: bool,
    pub overlays: &'a BTreeSet<Overlay>,
    pub panel: Option<Panel>,
    /// Where the world is on the screen.
    pub world: Rect,
    /// The file of recovered work, while it is on offer.
    pub recovered: Option<&'a Path>,
}

/// What the user asked for through the controls in one frame.
#[derive(Default)]
pub struct UiOutput {
    pub actions: Vec<Action>,
    pub platform_requests: Vec<PlatformRequest>,
}

impl UiState<'_> {
    fn buttons<'a>(&'a self, clicked: &'a mut Vec<Action>) -> ActionButtons<'a> {
        let (session, tool, panel) = (&*self.session, self.tool_options.tool, self.panel);
        ActionButtons { session, tool, panel, clicked }
    }
}

pub fn show(context: &Context, layout: &Layout, mut state: UiState) -> UiOutput {
    let mut output = UiOutput::default();
    let mut notices_at = layout.notices;
    // Tab visits controls in the order in which they are shown, so the card comes first.
    if let Some(path) = state.recovered {
        let (card, action) = recovery_card::show(context, layout, path);
        notices_at.y = card.bottom() + GAP;
        output.actions.extend(action);
    }
    bars::top(context, layout, &mut state.buttons(&mut output.actions));
    if state.session.snapshot().is_some() {
        charts::show(context, layout, state.session);
        if !layout.is_toolbar_covered {
            bars::toolbar(context, layout, &mut state.buttons(&mut output.actions));
            bars::tool_options(context, layout, state.tool_options, state.is_dragging);
        }
    }
    if let Some(panel) = state.panel {
        let inner = layout.panel - theme::card().total_margin();
        widgets::area("panel".into()).fixed_pos(layout.panel.min).show(context, |ui| {
            theme::card().show(ui, |ui| {
                ui.set_width(inner.width());
                ui.set_height(inner.height());
                show_panel(ui, panel, &mut state, &mut output);
            });
        });
    }
    notices::show(context, layout, notices_at, state.session, state.tool_options, state.world);
    output
}

fn show_panel(ui: &mut Ui, panel: Panel, state: &mut UiState, output: &mut UiOutput) {
    let title = Action::Open(panel).label().title;
    ui.horizontal(|ui| {
        ui.set_height(28.0);
        let title = panel.ball().map_or(title.to_owned(), |id| format!("{title} {id}"));
        ui.label(RichText::new(title).heading().strong());
        ui.with_layout(Flow::right_to_left(Align::Center), |ui| {
            state.buttons(&mut output.actions).show(ui, Action::Close, Vec2::splat(28.0));
        });
    });
    ScrollArea::vertical().id_salt(title).auto_shrink(false).show(ui, |ui| match panel {
        Panel::Scene => output.actions.extend(scene_panel::show(ui, state.session)),
        Panel::View => output.actions.extend(view_panel::show(ui, state.overlays)),
        Panel::People => people_panel::show(ui, state.session, &mut output.platform_requests),
        Panel::Network => network_panel::show(ui, state.session),
        Panel::Help => help_panel::show(ui, state.session.is_paused()),
        Panel::Inspector(ball) => inspector_panel::show(ui, state.session, ball),
    });
}
