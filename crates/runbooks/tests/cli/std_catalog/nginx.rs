//! `std/nginx-safe-reload`, against an nginx of the test's own.

use crate::support::free_port;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Fixture, Outcome, wait_for};

const RELOAD: &str = "run std/nginx-safe-reload@1.1.0 --json \
    --allow cli:nginx,cli:ps,cli:diff,cli:sha256sum,cli:cp,cli:sleep,cli:curl";
const SBIN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/tools/servers/usr/sbin");
const INSTALLED: &str = "inspect:success compare:success inspect:success compare:success \
    install:success";

/// Serves `site.conf`, which is the inside of a `server` block.
pub(super) struct Nginx {
    master: Child,
    pub(super) port: u16,
}

impl Nginx {
    pub(super) fn start(f: &Fixture, listen: &str, site: &str) -> Self {
        let (port, folder) = (free_port(), f.path(""));
        let here = folder.display();
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {here}/{kind};"))
            .concat();
        let config = format!(
            "daemon off; pid {here}/nginx.pid; error_log {here}/error.log; events {{}}
             http {{ access_log off; {temporary}
                     server {{ listen 127.0.0.1:{port} {listen}; include site.conf; }} }}"
        );
        f.write("site.conf", site);
        let mut nginx = Command::new(format!("{SBIN}/nginx"));
        nginx.env_clear().stdin(Stdio::null()).args(["-e", "stderr", "-c"]);
        let master = nginx.arg(f.write("nginx.conf", config)).spawn().expect("run scripts/setup");
        let nginx = Self { master, port };
        wait_for("a worker", || !nginx.workers().is_empty());
        nginx
    }

    pub(super) fn reload(&self) {
        let old = self.workers();
        kill_process(Pid::from_child(&self.master), Signal::HUP).unwrap();
        wait_for("the old worker to leave", || !self.workers().contains(&old));
    }

    fn workers(&self) -> String {
        let master = self.master.id().to_string();
        printed(Command::new("ps").args(["-o", "pid=", "--ppid", &master]))
    }

    fn url(&self) -> String {
        format!("http://127.0.0.1:{}/", self.port)
    }

    fn page(&self) -> String {
        printed(Command::new("curl").env_clear().args(["-qs", &self.url()]))
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        // Unlike a kill, this ends its workers too.
        let _ = kill_process(Pid::from_child(&self.master), Signal::TERM);
        let _ = self.master.wait();
    }
}

fn printed(command: &mut Command) -> String {
    String::from_utf8(command.output().unwrap().stdout).unwrap()
}

fn install(f: &Fixture, nginx: &Nginx, candidate: &str) -> Outcome {
    let dana = f.enrol("dana");
    f.write("new.conf", candidate);
    let mut run = f
        .command(RELOAD)
        .env("PATH", format!("{SBIN}:/usr/bin:/bin"))
        .args(
            "--param candidate=new.conf --param target=site.conf --param text=open --param wait=4",
        )
        .param("url", &nginx.url())
        .param("config", f.path("nginx.conf").to_str().unwrap())
        .param("pid_file", f.path("nginx.pid").to_str().unwrap())
        .spawn();
    f.approve(&run.gate(), &dana).exits(0);
    run.finish()
}

#[test]
fn a_good_file_ends_an_outage() {
    let f = Fixture::new();
    let nginx = Nginx::start(&f, "", "return 503 closed;");
    assert_eq!(nginx.page(), "closed");
    install(&f, &nginx, "return 200 open;")
        .exits(0)
        .took(&format!("{INSTALLED} test:success reload:success verify:success done:success"));
    assert_eq!(nginx.page(), "open");
}

#[test]
fn a_file_that_fails_the_test_is_never_loaded() {
    let f = Fixture::new();
    let nginx = Nginx::start(&f, "", "return 200 open;");
    install(&f, &nginx, "retrun 200 open;")
        .exits(1)
        .took(&format!("{INSTALLED} test:failed rejected:failed"))
        .reports("/undo/outcome", "success");
    assert_eq!(f.read("site.conf"), "return 200 open;");
    assert_eq!(nginx.page(), "open");
}

#[test]
fn a_file_that_breaks_the_page_is_rolled_back() {
    let f = Fixture::new();
    let nginx = Nginx::start(&f, "", "return 200 open;");
    install(&f, &nginx, "return 502 open;")
        .exits(1)
        .says("status: 502")
        .reports("/step", "not_working");
    assert_eq!(f.read("site.conf"), "return 200 open;");
    assert_eq!(nginx.page(), "open");
}

#[test]
fn a_reload_that_the_master_refuses_is_no_success() {
    let f = Fixture::new();
    let nginx = Nginx::start(&f, "", "return 200 open;");
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let candidate = format!("listen {}; return 200 open;", taken.local_addr().unwrap());
    install(&f, &nginx, &candidate)
        .exits(1)
        .took(&format!("{INSTALLED} test:success reload:failed not_working:failed"))
        .reports("/undo/outcome", "success");
    assert_eq!(f.read("site.conf"), "return 200 open;");
}
