schema: 1
publisher: std
slug: tls-certificate-expiry
version: 1.0.1
title: Check a TLS certificate that is about to expire, and see it replaced
summary: >-
  For "certificate has expired or is not yet valid", or one that soon will.
  Verifies the chain that a server really presents, today and some days ahead, so an expiring
  intermediate is caught too. If it runs out, a person renews it, and the server is checked again.
  The runbook itself changes nothing, and does not check revocation. Tested with OpenSSL 3.0
  against nginx 1.22.1 and a private authority.
tags: [tls, certificates, openssl, expired, https]
alerts:
  - BlackboxSslCertificateWillExpireSoon
  - BlackboxSslCertificateExpired
  - SSLCertExpiringSoon
  - CertManagerCertExpirySoon

params:
  name:
    type: string
    pattern: '^[A-Za-z0-9][A-Za-z0-9.-]{0,252}$'
    description: The DNS name that clients ask for.
  port:
    type: integer
    pattern: '^[1-9][0-9]{0,4}$'
    default: 443
    description: A port that speaks TLS from the first byte.
  address:
    type: string
    pattern: '^[A-Za-z0-9\[][A-Za-z0-9.:\]-]*$'
    default: ''
    description: Where to connect, if not to the name. Use it to check each server behind a balancer.
  days:
    type: integer
    pattern: '^(0|[1-9][0-9]{0,3})$'
    default: 21
    description: The chain must still be valid this many days from now.
  ca_file:
    type: string
    pattern: '^[A-Za-z0-9_./][A-Za-z0-9_./ -]*$'
    default: ''
    description: The roots to trust, if not the system's.

steps:
  - id: inspect
    title: The served chain is valid for ${{ params.days }} more days
    risk: read-only
    capabilities: &tools [cli:openssl:s_client, cli:openssl:x509, cli:date]
    shell: &check |
      set -euo pipefail
      handshake() {
        if [[ $ROOTS ]]; then
          openssl s_client -connect "$SERVER" -servername "$NAME" -verify_hostname "$NAME" \
            -attime "$1" -CAfile "$ROOTS" -no-CApath -no-CAstore
        else
          openssl s_client -connect "$SERVER" -servername "$NAME" -verify_hostname "$NAME" -attime "$1"
        fi </dev/null 2>&1
      }
      # s_client exits with 0 whatever it thinks of the chain, so its words decide.
      judge() {
        seen=$(handshake "$1") || { echo "$seen" >&2; exit 1; }
        [[ $seen == *'-----BEGIN CERTIFICATE-----'* ]] || { echo "$seen" >&2; exit 1; }
        verdict=untrusted
        if [[ $seen == *$'\nVerification: OK\n'* ]]; then verdict=valid; fi
        while IFS= read -r line; do
          case $line in
            depth=*) certificate=$line ;;
            'verify error:num=10:'*) echo "$2: $certificate"; verdict=$2 ;;
            'verify error:'*) echo "$line: $certificate"; verdict=untrusted; break ;;
          esac
        done <<<"$seen"
      }
      SERVER=${ADDRESS:-$NAME}:$PORT certificate=''
      today=$(date +%s)
      later=$(date -d "$DAYS days" +%s)
      judge "$today" expired
      if [[ $verdict == valid ]]; then judge "$later" expiring; fi
      openssl x509 -noout -subject -issuer -serial -enddate <<<"$seen"
      echo "verdict: $verdict"
    env: &server
      NAME: ${{ params.name }}
      PORT: ${{ params.port }}
      ADDRESS: ${{ params.address }}
      DAYS: ${{ params.days }}
      ROOTS: ${{ params.ca_file }}
    timeout: 30s
    capture: &findings
      verdict: {type: enum, values: [valid, expiring, expired, untrusted], pattern: '^verdict: ([a-z]+)$'}
      until: {type: string, pattern: '^notAfter=(.+)$'}
      issuer: {type: string, pattern: '^issuer=(.+)$', default: an unnamed issuer}
    on_failure: unreachable

  - id: assess
    title: Does it need renewing?
    choose:
      - {label: It has time left, when: steps.inspect.verdict == 'valid', next: healthy}
      - {label: Something else is wrong, when: steps.inspect.verdict == 'untrusted', next: untrusted}
      - {label: It has expired or soon will, next: renew}

  - id: renew
    title: Renew the certificate
    manual: >-
      The chain of ${{ params.name }} is ${{ steps.inspect.verdict }}, and the output above names the
      certificate at fault: depth 0 is the server's own. First look at the file on the server, which
      may have been renewed and never loaded. Otherwise get a new one from
      ${{ steps.inspect.issuer }} and install it with its intermediates. Then reload the server.
    on_failure: not_renewed

  - id: verify
    title: The server now presents a chain that lasts
    risk: read-only
    capabilities: *tools
    shell: *check
    env: *server
    timeout: 30s
    capture: *findings
    expect: {when: steps.verify.verdict == 'valid'}
    retry: {max_attempts: 3, delay: 1s}
    on_failure: not_served

  - id: done
    end: success
    body: >-
      The server presents a certificate that lasts until ${{ steps.verify.until }}. If several servers
      share the name, check each with `address`.

  - id: healthy
    end: success
    body: >-
      The chain is valid for at least ${{ params.days }} more days. The server's own certificate lasts
      until ${{ steps.inspect.until }}.

  - id: untrusted
    end: escalated
    body: >-
      The chain fails for a reason other than expiry, so renewing may not help. Look for a wrong
      name, a missing intermediate, a wrong clock, or a private root that needs `ca_file`.

  - id: unreachable
    end: escalated
    body: No certificate could be read, so its expiry is unknown. Check the address, port and `ca_file`.

  - id: not_renewed
    end: escalated
    body: >-
      The chain of ${{ params.name }} is ${{ steps.inspect.verdict }} and was not renewed. Page the
      owner of the certificate.

  - id: not_served
    end: escalated
    body: >-
      The server was not seen to present a chain that lasts. Check that it was reloaded, that the
      intermediates were replaced too, and whether a balancer or CDN holds its own copy.
