//! An sshd of the test's own on loopback, to which every name leads.

use super::Fixture;
use super::Key;
use super::Owned;
use super::free_port;
use super::wait_for;
use std::fs;
use std::fs::File;
use std::process::Command;
use std::process::Stdio;

impl Fixture {
    /// `login` is shell text that ends in the shell to hand each command to. A command has `HOST` set
    /// if it was sent to one of `hosts`. The connection to `down` closes at once.
    ///
    /// A run needs [`super::Invocation::with_stand_ins`], and leaves ssh's arguments in the file `argv`.
    pub(crate) fn sshd(&self, login: &str, hosts: &[String]) -> Owned {
        for name in ["server", "client"] {
            Key::new(self, name);
        }
        if rustix::process::geteuid().is_root() {
            fs::create_dir_all("/run/sshd").unwrap();
        }
        let (port, here) = (free_port(), self.path("").display().to_string());
        let server = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {here}server.key\nPidFile none\nStrictModes no
            AuthorizedKeysFile {here}client.key.pub\nPasswordAuthentication no\nUsePAM yes\nAcceptEnv HOST
            MaxStartups 100\nForceCommand {login} -c \"$SSH_ORIGINAL_COMMAND\"\n"
        );
        let mut sshd = Command::new("/usr/sbin/sshd");
        sshd.args(["-De", "-f"]).arg(self.write("sshd_config", server)).stdin(Stdio::null());
        let sshd = Owned::spawn(sshd.stderr(File::create(self.path("sshd.log")).unwrap()));
        wait_for("sshd to speak", || self.read("sshd.log").contains('\n'));
        assert!(self.read("sshd.log").contains("listening"), "{}", self.read("sshd.log"));

        self.write("known_hosts", format!("[127.0.0.1]:{port} {}", self.read("server.key.pub")));
        let named = String::from_iter(
            hosts.iter().map(|host| format!("Host {host}\nSetEnv HOST={host}\n")),
        );
        // The default exchange of keys costs a fifth of a second.
        let client = format!(
            "Host down\nProxyCommand false\n{named}Host *\nHostName 127.0.0.1\nPort {port}\nKexAlgorithms curve25519-sha256
            IdentityFile {here}client.key\nIdentitiesOnly yes\nUserKnownHostsFile {here}known_hosts\n"
        );
        self.write("ssh_config", client);
        self.stand_in(
            "ssh",
            &format!(r#"echo "$@" >> {here}argv; exec /usr/bin/ssh -F {here}ssh_config "$@""#),
        );
        sshd
    }

    /// How many connections the sshd has taken.
    pub(crate) fn logins(&self) -> usize {
        self.read("sshd.log").matches("Accepted publickey").count()
    }
}
