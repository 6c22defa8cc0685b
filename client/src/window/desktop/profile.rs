//! The user's name and keys, which are kept in their configuration folder.
//!
//! A key carries a role, so each server gets its own. So does each `--name`, so that two windows on
//! one computer can be two players.

use std::{
    fs::{self, OpenOptions},
    io::{self, Write},
    path::PathBuf,
};

use etcetera::BaseStrategy;
use rand::distr::{Alphanumeric, SampleString};

const KEY_LENGTH: usize = 24;

/// Where nothing can be written, the key and the name last for as long as the window does.
pub struct Profile {
    folder: Option<PathBuf>,
}

impl Profile {
    pub fn of_user() -> Self {
        let folders = etcetera::choose_base_strategy().ok();
        Self { folder: folders.map(|folders| folders.config_dir().join("ballpit")) }
    }

    fn read(&self, file: &str) -> String {
        let text = self.folder.as_ref().and_then(|it| fs::read_to_string(it.join(file)).ok());
        text.unwrap_or_default()
    }

    fn write(&self, file: &str, options: &mut OpenOptions, line: &str) -> io::Result<()> {
        let folder = self.folder.as_ref().ok_or(io::ErrorKind::NotFound)?;
        fs::create_dir_all(folder)?;
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(options, 0o600);
        options.create(true).open(folder.join(file))?.write_all(format!("{line}\n").as_bytes())
    }

    pub fn name(&self) -> Option<String> {
        let name = ballpit_protocol::identity::clean_name(self.read("name").trim());
        name.ok().filter(|name| !name.is_empty())
    }

    pub fn set_name(&self, name: &str) {
        let _ = self.write("name", OpenOptions::new().write(true).truncate(true), name);
    }

    /// Each line of the file is `[server, alias, key]`. It is only appended to, so two windows that
    /// start at once cannot lose each other's.
    pub fn key(&self, server: &str, alias: &str) -> String {
        let text = self.read("keys.jsonl");
        let mut entries =
            text.lines().filter_map(|line| serde_json::from_str::<[String; 3]>(line).ok());
        if let Some([.., key]) = entries.find(|entry| entry[..2] == [server, alias]) {
            return key;
        }
        let key = Alphanumeric.sample_string(&mut rand::rng(), KEY_LENGTH);
        let line = serde_json::json!([server, alias, key]).to_string();
        let _ = self.write("keys.jsonl", OpenOptions::new().append(true), &line);
        key
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_kept_for_each_server_and_alias_and_goes_to_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let profile = || Profile { folder: Some(folder.path().join("ballpit")) };
        let places = [("http://a", ""), ("http://b", ""), ("http://a", "Ann")];
        let keys = places.map(|(server, alias)| profile().key(server, alias));
        assert_eq!(places.map(|(server, alias)| profile().key(server, alias)), keys);
        assert!(keys[0] != keys[1] && keys[0] != keys[2]);

        assert_eq!(profile().name(), None);
        ["Somebody", "Zoë"].into_iter().for_each(|name| profile().set_name(name));
        assert_eq!(profile().name().as_deref(), Some("Zoë"));
    }
}
