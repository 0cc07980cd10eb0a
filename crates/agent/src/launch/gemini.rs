//! Gemini CLI has no option for settings, and believes a system file only if root owns it. So it
//! gets a home of its own, which links to the operator's for everything but the settings.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use serde_json::json;

use super::arguments::Grammar;
use super::{merge, read_settings};
use crate::hook::{self, Client};

pub(super) const GRAMMAR: Grammar = Grammar {
    switches: "-d -h -v -y --accept-raw-output-risk --debug --help --raw-output --screen-reader
        --skip-trust --version --yolo",
    variadic: "",
    prompts: "-p --prompt -i --prompt-interactive",
    headless: "-p --prompt",
    // Neither the hook nor the socket is inside its container.
    refused: "-s --sandbox --acp --experimental-acp",
};

pub(super) fn equip(
    command: &mut Command,
    hook: &[String],
    prompt: &str,
    is_interactive: bool,
    folder: &Path,
) -> io::Result<()> {
    let file = Client::Gemini.user_file().ok_or_else(|| io::Error::other("there is no HOME"))?;
    let theirs = std::path::absolute(file.with_file_name(""))?;
    let ours = folder.join(".gemini");
    fs::create_dir(&ours)?;
    for entry in theirs.read_dir().into_iter().flatten() {
        let name = entry?.file_name();
        if name != "settings.json" {
            symlink(theirs.join(&name), ours.join(&name))?;
        }
    }
    let mut settings = read_settings(Client::Gemini, &file)?;
    merge(&mut settings, hook::settings(Client::Gemini, hook));
    // `runbooks step` is not put in `tools.allowed`, which would deny every other command.
    merge(&mut settings, json!({ "hooksConfig": { "enabled": true } }));
    fs::write(ours.join("settings.json"), settings.to_string())?;
    let option = if is_interactive { "--prompt-interactive" } else { "--prompt" };
    command.env("GEMINI_CLI_HOME", folder).args([option, prompt]);
    Ok(())
}
