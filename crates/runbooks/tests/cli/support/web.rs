//! Web servers on loopback, and two ways to read from them.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use super::{Fixture, Host, Owned, PATIENCE};

pub(crate) struct Server {
    address: String,
    _process: Owned,
}

impl From<Host> for Server {
    fn from(Host { process, port, .. }: Host) -> Self {
        Self { address: format!("127.0.0.1:{port}"), _process: process }
    }
}

impl Server {
    /// `runbooks serve`, with its standard error in `server.log`.
    pub(crate) fn preview(fixture: &Fixture, catalog: &str) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_runbooks"));
        command.args(["serve", "--listen", "127.0.0.1:0", "--catalog", catalog]);
        command.env("RUNBOOKS_HOME", fixture.home());
        let file = |name| File::create(fixture.path(name)).unwrap();
        command.current_dir(fixture.path("")).stdout(file("server.out")).stderr(file("server.log"));
        let process = Owned::spawn(&mut command);
        fixture.wait_for_text("server.out", "\n");
        let address = fixture.read("server.out").split('/').nth(2).unwrap().into();
        Self { address, _process: process }
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// The whole response. The path is sent as it is, where a client would tidy it.
    pub(crate) fn get(&self, path: &str) -> String {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    /// The page in Chromium once its scripts have run. Fails if the page logged anything, as it
    /// does for an uncaught error or a breach of its content policy.
    #[track_caller]
    pub(crate) fn browse(&self, path: &str) -> String {
        const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
            --disable-background-networking --disable-component-update --no-proxy-server \
            --enable-logging=stderr --virtual-time-budget=30000 --dump-dom";
        let profile = tempfile::tempdir().unwrap();
        let output = Command::new("timeout")
            .args(["120", "chromium"])
            .args(FLAGS.split_whitespace())
            .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .arg(self.url(path))
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !log.contains(":CONSOLE"), "{path}:\n{log}");
        String::from_utf8(output.stdout).unwrap()
    }
}
