//! The controls around the world: two bars, a tray, one panel at a time, charts and notices.
//!
//! A control sends commands through the session or the history, and leaves any change to the
//! window itself in [`UiOutput`].

mod ball_panel;
mod bars;
mod charts;
mod focus;
mod form;
mod help_panel;
mod inspector_panel;
mod layout;
pub mod logo;
mod network_panel;
mod notices;
mod offer_card;
mod part_panel;
mod people_panel;
mod presets;
mod scene_panel;
mod slider;
pub mod theme;
mod timeline;
mod tray;
mod view_panel;
mod widgets;

use std::collections::BTreeSet;

use ballpit_protocol::{
    identity::RoomName,
    reply::{self, Invites, PlayerList, RoomList},
    scene::Overlay,
    stream::RoomSettings,
};
use egui::{
    Align, Context, Label, Layout as Flow, Order, RichText, ScrollArea, Ui, Vec2,
    scroll_area::ScrollSource,
};

use self::charts::Chart;
pub use self::{
    charts::charts,
    focus::{Focus, defer_keys_after_focus_change, defer_press_after_typing},
    form::Form,
    layout::{GAP, Layout, LayoutNeeds},
    offer_card::Offer,
    part_panel::TEXT_FIELD,
};
use super::{
    action::Action,
    camera::Camera,
    history::History,
    measurements::{Measurements, Subject},
    panel::Panel,
    platform_request::PlatformRequest,
    query::Query,
    tools::ToolOptions,
    trails::Trails,
};
use crate::session::{RequestId, Session};

/// What the controls show in one frame.
pub struct UiState<'a> {
    pub session: &'a mut Session,
    pub history: &'a mut History,
    pub measurements: &'a mut Measurements,
    pub queries: &'a mut PanelQueries,
    pub form: &'a mut Form,
    pub tool_options: &'a mut ToolOptions,
    /// The room's settings, with the user's own latest changes.
    pub settings: Option<RoomSettings>,
    pub overlays: &'a BTreeSet<Overlay>,
    pub charts: &'a [Chart],
    pub panel: Option<Panel>,
    pub selected: Option<&'a Subject>,
    pub trails: &'a Trails,
    pub camera: &'a Camera,
    pub room: &'a RoomName,
    pub offer: Option<Offer>,
    /// What the user is waiting for.
    pub busy_with: Option<String>,
    /// Whether this frame is for a picture, so that nothing may lie over the world.
    pub is_picture: bool,
    pub output: UiOutput,
}

/// What the user asked for through the controls in one frame.
#[derive(Default)]
pub struct UiOutput {
    pub actions: Vec<Action>,
    pub platform_requests: Vec<PlatformRequest>,
    /// What the inspector shows from now on, after a part has been renamed.
    pub selected: Option<Subject>,
    /// The `rename` that was sent, and its name.
    pub renaming: Option<(RequestId, String)>,
}

/// What the panels ask the server while they are open.
#[derive(Default)]
pub struct PanelQueries {
    players: Query<PlayerList>,
    invites: Query<Invites>,
    rooms: Query<RoomList>,
    history: Query<reply::History>,
}

impl PanelQueries {
    /// Only such a host is told of the rooms. This is false until the People panel has asked.
    pub fn is_host_of_main(&self) -> bool {
        self.rooms.answer.is_some()
    }
}

impl UiState<'_> {
    fn is_paused(&self) -> bool {
        self.settings.as_ref().is_some_and(|settings| settings.paused)
    }
}

/// Tab visits controls in the order in which they are shown here.
pub fn show(context: &Context, layout: &Layout, mut state: UiState) -> UiOutput {
    state.form.begin_frame(context, state.settings.as_ref());
    let mut notices_at = layout.notices;
    if let Some(offer) = state.offer.as_ref().filter(|_| !state.is_picture) {
        let (card, action) = offer_card::show(context, layout, offer);
        notices_at.y = card.bottom() + GAP;
        state.output.actions.extend(action);
    }
    if let Some(panel) = state.panel {
        let inner = layout.panel - theme::card().total_margin();
        widgets::area("panel".into()).fixed_pos(layout.panel.min).show(context, |ui| {
            theme::card().show(ui, |ui| {
                ui.set_width(inner.width());
                ui.set_height(inner.height());
                show_panel(ui, panel, &mut state);
            });
        });
    }
    bars::top(context, layout, &mut state);
    if state.session.snapshot().is_some() {
        if !layout.is_toolbar_covered {
            bars::toolbar(context, layout, &mut state);
            tray::show(context, layout, &mut state);
        }
        charts::show(context, layout, &mut state);
    }
    if state.is_picture {
        hide_tooltips(context);
    } else {
        bars::fit_button(context, layout, &mut state);
        notices::show(context, layout, notices_at, &state);
        focus::finish(context, layout.world);
    }
    state.output.platform_requests.extend(state.form.finish_frame(state.session));
    state.output
}

fn hide_tooltips(context: &Context) {
    let layers: Vec<_> = context.memory(|memory| memory.layer_ids().collect());
    for layer in layers.into_iter().filter(|layer| layer.order == Order::Tooltip) {
        context.graphics_mut(|graphics| *graphics.entry(layer) = Default::default());
    }
}

fn show_panel(ui: &mut Ui, panel: Panel, state: &mut UiState) {
    let subject = state.selected.map(|subject| subject.name(state.session.snapshot()));
    let title = subject.unwrap_or(Action::Open(panel).label().title.into());
    ui.horizontal(|ui| {
        ui.set_height(28.0);
        ui.with_layout(Flow::right_to_left(Align::Center), |ui| {
            widgets::action_button(ui, state, Action::Close, Vec2::splat(28.0));
            ui.with_layout(Flow::left_to_right(Align::Center), |ui| {
                ui.add(Label::new(RichText::new(title).heading().strong()).truncate());
            });
        });
    });
    // What was being typed for one ball must not go to the next, so each has ids of its own.
    let area = ScrollArea::vertical().id_salt((panel, state.selected)).auto_shrink(false);
    let source = ScrollSource { drag: state.form.is_touch, ..ScrollSource::ALL };
    area.scroll_source(source).animated(false).show(ui, |ui| {
        ui.push_id((panel, state.selected), |ui| match panel {
            Panel::Scene => scene_panel::show(ui, state),
            Panel::View => view_panel::show(ui, state),
            Panel::People => people_panel::show(ui, state),
            Panel::Network => network_panel::show(ui, state),
            Panel::Help => help_panel::show(ui, state),
            Panel::Inspector => inspector_panel::show(ui, state),
        });
        focus::scroll_with_keys(ui);
    });
}
