//! The flags that say who gets in.

use std::num::NonZeroU32;

use ballpit_protocol::Role;
use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
    value_parser,
};
use url::Url;

#[derive(Args, Default, PartialEq)]
#[command(
    next_help_heading = "Access (any of these, or a --bind beyond loopback, requires tokens)"
)]
pub struct AccessOptions {
    /// Lets its holder do everything [default: generated, and kept]
    #[arg(long, value_name = "TOKEN", env = "BALLPIT_HOST_TOKEN", hide_env_values = true)]
    pub host_token: Option<String>,
    /// Lets its holder play [default: generated, and kept]
    #[arg(long, value_name = "TOKEN", env = "BALLPIT_PLAYER_TOKEN", hide_env_values = true)]
    pub player_token: Option<String>,
    /// Lets its holder watch and measure [default: generated, and kept]
    #[arg(long, value_name = "TOKEN", env = "BALLPIT_VIEWER_TOKEN", hide_env_values = true)]
    pub viewer_token: Option<String>,
    /// Admit everyone who has no token, in this role
    #[arg(long, value_name = "ROLE", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(["player", "viewer"]).try_map(|r| r.parse::<Role>()))]
    pub public: Option<Role>,
    /// The address that others use, behind a proxy or tunnel, like https://example.org/pit/
    #[arg(long, value_name = "URL", value_parser = web_url)]
    pub public_url: Option<Url>,
    /// Let pages from this origin connect too; may be repeated
    #[arg(long, value_name = "ORIGIN", value_parser = origin)]
    pub allow_origin: Vec<String>,
    /// Commands a second for each connection but a host's [default: 240]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub rate_limit: Option<u32>,
    /// Replace the generated tokens, which ends every old invite
    #[arg(long)]
    pub new_tokens: bool,
}

impl AccessOptions {
    pub fn gives_tokens(&self) -> bool {
        [&self.host_token, &self.player_token, &self.viewer_token].iter().any(|it| it.is_some())
    }

    pub fn rate_limit(&self) -> NonZeroU32 {
        const DEFAULT: NonZeroU32 = NonZeroU32::new(240).unwrap();
        self.rate_limit.and_then(NonZeroU32::new).unwrap_or(DEFAULT)
    }
}

/// The path of the result ends in a slash, as a folder's does.
fn web_url(text: &str) -> Result<Url, String> {
    let advice = "write it like https://example.org/pit/";
    let mut url = Url::parse(text).map_err(|error| format!("{error}: {advice}"))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(advice.to_owned());
    }
    url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
    url.set_query(None);
    url.set_fragment(None);
    Ok(url)
}

fn origin(text: &str) -> Result<String, String> {
    match text {
        // A page that was opened from a file sends this.
        "null" => Ok(text.to_owned()),
        _ => web_url(text)
            .map(|url| url.origin().ascii_serialization())
            .map_err(|_| "name each origin, like https://example.org".to_owned()),
    }
}
