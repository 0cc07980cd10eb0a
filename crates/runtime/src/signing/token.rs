//! Signing with a FIDO2 security key, through `ssh-keygen`, which knows how to reach one.

use std::fs::{self, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::process::{Command, Stdio};

use ssh_key::SshSig;

use super::key_file::PrivateFile;
use super::{Request, SigningError};

pub(super) fn sign(
    keygen: Command,
    handle: &PrivateFile,
    request: Request<'_>,
) -> Result<SshSig, SigningError> {
    let armored = run(keygen, handle, request)
        .map_err(|cause| SigningError::KeygenUnusable { cause })?
        .ok_or(SigningError::TokenRefused)?;
    SshSig::from_pem(armored).map_err(|_| SigningError::BadSignature)
}

/// `None` if `ssh-keygen` failed, in which case it has said why on standard error.
fn run(
    mut keygen: Command,
    handle: &PrivateFile,
    request: Request<'_>,
) -> io::Result<Option<Vec<u8>>> {
    let folder = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir()?;

    // The message goes in a file: with a pipe for its input, `ssh-keygen` may look for a graphical
    // prompt instead of asking for the PIN on the terminal.
    let message = folder.path().join("message");
    fs::write(&message, request.message)?;

    let mut key = handle.path.clone();
    if let Some(text) = &handle.repaired {
        key = folder.path().join("key");
        let mut copy = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&key)?;
        copy.write_all(text.as_bytes())?;
    }

    let status = keygen
        .args(["-q", "-Y", "sign", "-n", request.namespace, "-f"])
        .args([&key, &message])
        // Which agent to use, if any, is the caller's choice, and it has been tried.
        .env_remove("SSH_AUTH_SOCK")
        .stdout(Stdio::null())
        .status()?;
    status.success().then(|| fs::read(message.with_extension("sig"))).transpose()
}
