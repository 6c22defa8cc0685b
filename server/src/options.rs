//! The flags of `ballpit serve` and `ballpit relay`.

use std::{num::NonZeroU32, path::PathBuf};

use ballpit_protocol::{Role, limits::MAX_BALLS, quantity::Seed};
use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
    value_parser,
};
use url::Url;

#[derive(Args)]
pub struct HostOptions {
    /// A preset (see `ballpit scenes`), a .toml or .json scene, or a .png to use as terrain
    #[arg(default_value = "playground")]
    pub scene: PathBuf,
    /// Start paused
    #[arg(long)]
    pub paused: bool,
    /// Seed the random numbers, for a repeatable run
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(Seed::RANGE))]
    pub seed: Option<u64>,
    /// Threads for the physics [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=256))]
    pub threads: Option<u32>,
    /// Snapshots a second
    #[arg(long, value_name = "N", default_value_t = 60)]
    #[arg(value_parser = value_parser!(u32).range(1..=1_000))]
    pub snapshot_hz: u32,
    /// Refuse to hold more balls than this
    #[arg(long, value_name = "N", default_value_t = 250_000)]
    #[arg(value_parser = value_parser!(u64).range(..=MAX_BALLS as u64))]
    pub max_balls: u64,
    /// Keep the sandbox in this file: restored at the start, saved every 5 s and on exit
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,
    #[command(flatten)]
    pub listen: ListenOptions,
    #[command(flatten)]
    pub nats: NatsOptions,
}

#[derive(Args)]
#[command(mut_arg("url", |url| url.required(true)))]
pub struct RelayOptions {
    #[command(flatten)]
    pub listen: ListenOptions,
    #[command(flatten)]
    pub nats: NatsOptions,
}

#[derive(Args)]
pub struct ListenOptions {
    /// Where to listen. 0.0.0.0:7878 lets other machines in; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7878")]
    pub bind: String,
    /// Refuse more connections than this
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub max_clients: u32,
    #[command(flatten)]
    pub access: AccessOptions,
}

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
    pub fn rate_limit(&self) -> NonZeroU32 {
        const DEFAULT: NonZeroU32 = NonZeroU32::new(240).unwrap();
        self.rate_limit.and_then(NonZeroU32::new).unwrap_or(DEFAULT)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Relays")]
pub struct NatsOptions {
    /// The NATS servers that link a host to its relays, like nats://user:password@10.0.0.5
    #[arg(long = "nats", value_name = "URL")]
    pub url: Option<String>,
    /// The sandbox's name there, so that several can share a cluster
    #[arg(long, value_name = "NAME", default_value = "ballpit", value_parser = subject)]
    pub subject: String,
    /// A NATS credentials file
    #[arg(long = "nats-creds", value_name = "FILE", env = "NATS_CREDS")]
    pub creds: Option<PathBuf>,
    /// Trust this certificate authority for NATS
    #[arg(long = "nats-ca", value_name = "FILE", env = "NATS_CA")]
    pub ca: Option<PathBuf>,
    /// A client certificate for NATS
    #[arg(long = "nats-cert", value_name = "FILE", env = "NATS_CERT", requires = "key")]
    pub cert: Option<PathBuf>,
    /// Its private key
    #[arg(long = "nats-key", value_name = "FILE", env = "NATS_KEY", requires = "cert")]
    pub key: Option<PathBuf>,
}

/// Its path ends in a slash, as a folder's does.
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
        // What a page that was opened from a file sends.
        "null" => Ok(text.to_owned()),
        _ => web_url(text)
            .map(|url| url.origin().ascii_serialization())
            .map_err(|_| "name each origin, like https://example.org".to_owned()),
    }
}

fn subject(text: &str) -> Result<String, &'static str> {
    let fits = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    let valid = text.split('.').all(|word| !word.is_empty() && word.chars().all(fits));
    valid.then(|| text.to_owned()).ok_or("use letters, digits, - and _, with dots between words")
}
