//! Why this machine builds no Sandbox, and what would mend it.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::{env, fs};

use super::VARIABLE;
use crate::Shortfall;

const CONTAINER: &str = "start the container with `--security-opt seccomp=unconfined \
    --security-opt apparmor=unconfined --security-opt systempaths=unconfined`";

/// `natively` is `None` if that way was ruled out.
pub(super) fn explain(natively: Option<&io::Error>, bubblewrap: &io::Error) -> Shortfall {
    let ours = natively.map_or(format!("ruled out by {VARIABLE}"), io::Error::to_string);
    Shortfall::new(
        format!("cannot build a Sandbox with namespaces ({ours}) or bubblewrap ({bubblewrap})"),
        match natively {
            Some(_) => fix(),
            None if bubblewrap.kind() == ErrorKind::NotFound => "install bubblewrap".into(),
            None => format!("unset {VARIABLE}"),
        },
    )
}

fn fix() -> String {
    let is = |setting: &str, value: &str| {
        fs::read_to_string(format!("/proc/sys/{setting}")).is_ok_and(|text| text.trim() == value)
    };
    if is("user/max_user_namespaces", "0") {
        "as root, run `sysctl user.max_user_namespaces=15000`".into()
    } else if is("kernel/unprivileged_userns_clone", "0") {
        "as root, run `sysctl kernel.unprivileged_userns_clone=1`".into()
    } else if is("kernel/apparmor_restrict_unprivileged_userns", "1") {
        let program = env::current_exe().unwrap_or_else(|_| "/usr/local/bin/runbooks".into());
        format!(
            "as root, put `abi <abi/4.0>, profile runbooks {program:?} flags=(unconfined) \
             {{ userns, }}` in /etc/apparmor.d/runbooks and run `apparmor_parser -r` on that file"
        )
    } else if ["/.dockerenv", "/run/.containerenv"].iter().any(|mark| Path::new(mark).exists()) {
        CONTAINER.into()
    } else {
        format!("use Linux 5.14 or later with user namespaces; under Docker, {CONTAINER}")
    }
}
