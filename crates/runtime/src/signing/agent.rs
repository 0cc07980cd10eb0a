//! The two requests we need from the ssh-agent protocol: list keys, and sign.

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ssh_key::encoding::{self, Decode, Decoder, Encode};
use ssh_key::{PublicKey, Signature, SshSig};

use super::{HASH, Request, SigningError};

const REQUEST_IDENTITIES: u8 = 11;
const IDENTITIES_ANSWER: u8 = 12;
const SIGN_REQUEST: u8 = 13;
const SIGN_RESPONSE: u8 = 14;
/// Without this flag an agent signs RSA with SHA-1.
const RSA_SHA2_512: u32 = 4;

/// OpenSSH's own limit.
const MAX_REPLY_BYTES: usize = 256 * 1024;
/// Long enough to unlock a password manager, or to find a security key and touch it.
const PATIENCE: Duration = Duration::from_secs(120);

pub(super) struct Agent {
    socket: PathBuf,
    stream: UnixStream,
    /// Left encoded, so that a key of a type we do not know cannot hide the others.
    keys: Vec<Vec<u8>>,
}

impl Agent {
    pub(super) fn connect(socket: &Path) -> Result<Self, SigningError> {
        Self::connect_within(socket, PATIENCE)
    }

    pub(super) fn connect_within(socket: &Path, patience: Duration) -> Result<Self, SigningError> {
        let connect = || {
            let mut stream = UnixStream::connect(socket)?;
            stream.set_read_timeout(Some(patience))?;
            stream.set_write_timeout(Some(patience))?;
            let keys = match exchange(&mut stream, &[REQUEST_IDENTITIES])?.as_slice() {
                [IDENTITIES_ANSWER, body @ ..] => decode_keys(body).map_err(|_| garbled())?,
                _ => return Err(io::Error::other("it would not list its keys")),
            };
            Ok(Self { socket: socket.to_owned(), stream, keys })
        };
        connect().map_err(|cause| failure(socket, cause))
    }

    pub(super) fn holds(&self, key: &PublicKey) -> bool {
        key.to_bytes().is_ok_and(|key| self.keys.contains(&key))
    }

    pub(super) fn sign(
        &mut self,
        key: &PublicKey,
        request: Request<'_>,
    ) -> Result<SshSig, SigningError> {
        let reply = exchange(&mut self.stream, &encode_sign_request(key, request)?)
            .map_err(|cause| failure(&self.socket, cause))?;
        let [SIGN_RESPONSE, body @ ..] = reply.as_slice() else {
            return Err(SigningError::AgentRefused);
        };
        let signature = decode_signature(body).map_err(|_| SigningError::BadSignature)?;
        Ok(SshSig::new(key.into(), request.namespace, HASH, signature)?)
    }
}

fn exchange(stream: &mut UnixStream, request: &[u8]) -> io::Result<Vec<u8>> {
    stream.write_all(&request.encode_vec().map_err(io::Error::other)?)?;

    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let length = u32::from_be_bytes(length) as usize;
    if length > MAX_REPLY_BYTES {
        return Err(garbled());
    }
    let mut reply = vec![0; length];
    stream.read_exact(&mut reply)?;
    Ok(reply)
}

fn encode_sign_request(key: &PublicKey, request: Request<'_>) -> ssh_key::Result<Vec<u8>> {
    let flags = if key.key_data().is_rsa() { RSA_SHA2_512 } else { 0 };
    let mut bytes = vec![SIGN_REQUEST];
    key.to_bytes()?.encode(&mut bytes)?;
    SshSig::signed_data(request.namespace, HASH, request.message)?.encode(&mut bytes)?;
    flags.encode(&mut bytes)?;
    Ok(bytes)
}

fn decode_keys(body: &[u8]) -> encoding::Result<Vec<Vec<u8>>> {
    let mut decoder = Decoder::from_bytes(body)?;
    let mut keys = Vec::new();
    for _ in 0..u32::decode(&mut decoder)? {
        keys.push(Vec::decode(&mut decoder)?);
        let _comment = decoder.drain_prefixed()?;
    }
    Ok(keys)
}

fn decode_signature(body: &[u8]) -> ssh_key::Result<Signature> {
    Decoder::from_bytes(body)?.read_prefixed(Signature::decode)
}

fn garbled() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "its reply is not in the agent protocol")
}

fn failure(socket: &Path, cause: io::Error) -> SigningError {
    let cause = match cause.kind() {
        ErrorKind::WouldBlock | ErrorKind::TimedOut => return SigningError::AgentTimeout,
        ErrorKind::UnexpectedEof => io::Error::new(ErrorKind::UnexpectedEof, "it hung up"),
        _ => cause,
    };
    SigningError::AgentUnusable { socket: socket.to_owned(), cause }
}
