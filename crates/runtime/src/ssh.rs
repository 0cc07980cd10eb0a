//! Running a step on another host, through the system's ssh.
//!
//! ssh hands its command to the login shell, which may be fish or tcsh, and each quotes in its own
//! way. So the command line only starts `sh`, and all else travels as input. That also keeps
//! secrets out of the process lists, and the input's end tells the far side that the step is over.

mod connections;

use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) use connections::{Connections, Dial, Session};
use zeroize::Zeroizing;

/// What ssh exits with when it is the connection that failed.
pub(crate) const CONNECTION_FAILED: i32 = 255;
/// Comes before the command's own output. A login shell may print its own, or never get this far.
const STARTED: &[u8] = b"\x1erunbooks: started\n";

/// A command for another host.
pub(crate) struct Remote<'a> {
    pub(crate) argv: &'a [String],
    pub(crate) env: &'a BTreeMap<String, String>,
    pub(crate) cwd: Option<&'a str>,
    pub(crate) stdin: &'a str,
    /// A folder to make for the time of the command, and the files in it.
    pub(crate) files: Option<(&'a str, &'a BTreeMap<String, String>)>,
    pub(crate) grace: Duration,
}

impl Remote<'_> {
    /// The arguments of ssh, and its input, which must stay open for as long as the command may run.
    pub(crate) fn through_ssh(&self, host: &str) -> (Vec<String>, Zeroizing<String>) {
        // If the connection cuts it short, the brace stays open and nothing runs.
        let script = Zeroizing::new(format!("{{\n{}}}\n", *self.script()));
        let lines = script.matches('\n').count();
        (ssh(&[], host, Some(format!("exec sh -c 'eval \"$(head -n {lines})\"'"))), script)
    }

    fn script(&self) -> Zeroizing<String> {
        let mut script = Zeroizing::new(String::new());
        if let Some((folder, files)) = self.files {
            // It fails if the folder is there, so nobody else can have prepared it.
            *script += &format!(
                "folder={}; mkdir -m 700 \"$folder\" || exit\ntrap 'rm -rf \"$folder\"' EXIT\n",
                quote(folder)
            );
            for (name, text) in files {
                let (file, mode) = (
                    format!("\"$folder\"/{}", quote(name)),
                    if text.starts_with("#!") { 500 } else { 400 },
                );
                *script += &format!(
                    "mkdir -p \"$(dirname {file})\" && printf %s {} >{file} && chmod {mode} {file} || exit\n",
                    quote(text)
                );
            }
        }
        if let Some(cwd) = self.cwd {
            *script += &format!("cd -- {} || exit\n", quote(cwd));
        }
        let exports = Zeroizing::new(String::from_iter(
            self.env.iter().map(|(name, value)| format!("export {name}={}; ", quote(value))),
        ));
        let command = Vec::from_iter(self.argv.iter().map(|word| quote(word))).join(" ");
        // sshd makes the command's process group, and does not end it when the connection goes.
        *script += &format!(
            "exec 3<&0 </dev/null\n\
             {{ trap '' TERM HUP; read -r _ <&3; kill -s TERM 0; sleep {grace}; rm -rf ${{folder:+\"$folder\"}}; kill -s KILL 0; }} >/dev/null 2>&1 &\n\
             watcher=$!; trap 'stopped=1' TERM; printf '\\036runbooks: started\\n'\n\
             printf %s {stdin} 2>/dev/null | ({exports}exec {command} 3<&-)\n\
             code=$?; [ -n \"$stopped\" ] || kill -s KILL $watcher; exit $code\n",
            grace = self.grace.as_secs().max(1),
            stdin = quote(self.stdin),
            exports = *exports,
        );
        script.insert_str(0, "unset folder stopped watcher code\n");
        script
    }
}

/// Finds where the command's own output begins.
#[derive(Default)]
pub(crate) struct Greeting {
    /// How much of the marker has come.
    matched: usize,
}

impl Greeting {
    /// What of `bytes` is the command's.
    pub(crate) fn skip<'b>(&mut self, mut bytes: &'b [u8]) -> &'b [u8] {
        while !self.is_over()
            && let Some((&byte, rest)) = bytes.split_first()
        {
            self.matched = if byte == STARTED[self.matched] {
                self.matched + 1
            } else {
                usize::from(byte == STARTED[0])
            };
            bytes = rest;
        }
        bytes
    }

    pub(crate) fn is_over(&self) -> bool {
        self.matched == STARTED.len()
    }
}

/// A command that does nothing, to learn whether the host can be reached.
pub(crate) fn knock(host: &str) -> Vec<String> {
    ssh(&[], host, Some("exit 0".into()))
}

fn ssh(flags: &[&str], host: &str, line: Option<String>) -> Vec<String> {
    let options =
        ["BatchMode=yes", "ConnectTimeout=20", "ServerAliveInterval=15", "ForwardAgent=no"];
    let options = options.into_iter().flat_map(|option| ["-o", option]);
    ["ssh", "-T"]
        .into_iter()
        .chain(flags.iter().copied())
        .chain(options)
        .chain(["--", host])
        .map(str::to_owned)
        .chain(line)
        .collect()
}

fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}
