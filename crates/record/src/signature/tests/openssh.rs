//! Agreement with `ssh-keygen`.

use std::fs::{self, File};
use std::process::{Command, Output};

use super::*;

struct Keygen(tempfile::TempDir);

impl Keygen {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("message"), MESSAGE).unwrap();
        Self(folder)
    }

    fn run(&self, args: &str) -> Output {
        Command::new("ssh-keygen")
            .env_clear()
            .current_dir(&self.0)
            .args(args.split(' ').map(|arg| arg.trim_matches('\'')))
            .stdin(File::open(self.0.path().join("message")).unwrap())
            .output()
            .unwrap()
    }

    fn stdout(&self, args: &str) -> String {
        let output = self.run(args);
        assert!(output.status.success(), "{args}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Makes `key` and returns its public half.
    fn generate(&self, kind: &str) -> String {
        self.stdout(&format!("-t {kind} -N '' -f key"));
        self.stdout("-y -f key")
    }

    fn accepts(&self, file: &AllowedSigners, name: &str, armored: &str) -> bool {
        fs::write(self.0.path().join("signers"), format!("{}\n", file.source)).unwrap();
        fs::write(self.0.path().join("signature"), armored).unwrap();
        let at = now().strftime("%Y%m%d%H%M%SZ");
        let args = format!("-f signers -I {name} -n {NAMESPACE} -s signature -O verify-time={at}");
        self.run(&format!("-Y verify {args}")).status.success()
    }
}

#[test]
#[ignore = "needs OpenSSH's client programs"]
fn we_verify_what_ssh_keygen_signs() {
    for kind in ["ed25519", "ecdsa -b 256", "ecdsa -b 384", "ecdsa -b 521", "rsa -b 2048"] {
        let keygen = Keygen::new();
        let line = enrolment_line("alice", &keygen.generate(kind)).unwrap();
        let file = AllowedSigners::parse(&line).unwrap();
        for hash in ["sha256", "sha512"] {
            let armored =
                keygen.stdout(&format!("-Y sign -f key -n {NAMESPACE} -O hashalg={hash}"));
            let verify = |message| file.verify("alice", NAMESPACE, message, &armored, now());
            assert!(keygen.stdout("-l -f key").contains(verify(MESSAGE).unwrap().fingerprint()));
            assert_eq!(verify(b"another"), Err(SignatureError::Mismatch), "{kind}");
            assert!(keygen.accepts(&file, "alice", &armored), "{kind}");
        }
    }
}

#[test]
#[ignore = "needs OpenSSH's client programs"]
fn a_short_rsa_key_is_refused() {
    let key = Keygen::new().generate("rsa -b 1024");
    assert_eq!(enrolment_line("alice", &key), Err(KeyError::ShortRsa.into()));
}

#[test]
#[ignore = "needs OpenSSH's client programs"]
fn ssh_keygen_takes_our_software_tokens_for_real_ones() {
    let keygen = Keygen::new();
    for token in Token::of_each_type() {
        let file = signers("alice KEY", token.key());
        assert!(keygen.accepts(&file, "alice", &token.sign(1)));
        assert!(!keygen.accepts(&file, "alice", &token.sign_claiming(0, 1)));
    }
}

#[test]
#[ignore = "needs OpenSSH's client programs"]
fn we_read_entries_as_ssh_keygen_does() {
    let (keygen, key) = (Keygen::new(), ed25519(1));
    let armored = sign(&key);
    for entry in [
        "alice,bob",
        "\"a b,alice\"",
        "*,!b*",
        "!bob",
        "zo?",
        "zo??",
        r#"* NameSpaces="git,approval@*""#,
        r#"* namespaces="*,!approval@test""#,
        r#"* valid-after="20300615120000Z""#,
        r#"* valid-after="20300615120001Z""#,
        r#"* valid-before="203006151200Z""#,
        r#"* valid-after="20300101Z",valid-before="20300615Z""#,
    ] {
        let file = signers(&format!("{entry} KEY"), key.public_key());
        for name in ["alice", "Alice", "bob", "zoë"] {
            let ours = file.verify(name, NAMESPACE, MESSAGE, &armored, now()).is_ok();
            assert_eq!(ours, keygen.accepts(&file, name, &armored), "{name} under {entry}");
        }
    }
}
