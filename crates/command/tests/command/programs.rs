use crate::check;

#[test]
fn sees_through_wrappers() {
    check(
        r#"
        destructive:
        sudo -Hu postgres A=1 rm x
        env -i A=1 nice -n 5 ionice -c3 timeout -k 1 5s stdbuf -oL rm x
        nohup setsid /usr/bin/time -v rm x
        ls | xargs -P4 -n1 rm
        ls | xargs -I{} rm {}
        ls | parallel -j2 rm
        watch -n1 'ls; rm x'
        flock -n /run/lock rm x
        flock /run/lock -c 'rm x'
        su - postgres -c 'rm x'
        chroot /host nsenter -t 1 -m -- rm x
        bash -euo pipefail -c 'sh -c "rm x"'
        ssh -p 22 db1 -t sudo rm x
        ssh db1 <<E⏎rm x⏎E
        kubectl exec -n a db -- sh -c 'rm x'
        docker exec -u root db rm -f x
        find . -delete
        find . -name '*.gz' -exec ls {} \; -exec rm {} +
        kill -9 1
        kill -s KILL 1
        reversible:
        find . -fprint list
        kill -HUP 1
        read-only:
        env
        kill -0 1
        find "./$dir" -name -delete -exec grep -l x {} +
        ssh -o BatchMode=yes db1 uptime
        kubectl exec db -- cat /etc/hosts
        unknown:
        sudo -i
        sudo --frobnicate ls
        env -S 'rm x'
        ssh db1
        ssh -o ProxyCommand=x db1 ls
        ssh db1 ls $dir
        kubectl exec -it db -- bash
        ls | xargs kubectl
        ls | xargs -I{} sh -c 'echo {}'
        find . -type f $action
        kubectl --frobnicate get delete pods
        "#,
    );
}

#[test]
fn reads_sed_and_awk() {
    check(
        r#"
        read-only:
        sed -n '/we/,$p; s/[/]w/e/g; 2{y/ew/we/;q}' f
        sed -e 's|a|b|' -e '1i\' -e 'we write' f
        awk -F: '$3 > 100 || /a|b/ { n++; print $1, ($2 > 1), "a > b | c" } END { print n / 2 }'
        awk '{ print $1 > "/dev/stderr" }'
        awk '{ while ((getline line < "f") > 0) print line }'
        reversible:
        sed -ni.bak p f
        sed s/a/b/ f --in-place
        sed 's/a/b/gw out' f
        sed -n ':a;w out' f
        awk '{ print $1 > $2 }'
        awk '{ printf("%s", $1) >> "out" }'
        awk '{ print $1,⏎$2 > "out" }'
        awk '{ a++ / 2; print > "out"; b / 2 }'
        awk -i inplace 1 f
        unknown:
        sed s/a/b/e f
        sed '1e id' f
        sed -f script f
        sed "s/a/$b/" f
        sed --in-pl p f
        awk '{ system("id") }'
        awk '{ if (a) /"/; system("id"); if (a) /"/ }'
        awk '{ print | "sh" }'
        awk 'BEGIN { "id" | getline }'
        awk -f program
        "#,
    );
}

#[test]
fn reads_files_and_requests() {
    check(
        r#"
        read-only:
        ls | tee /dev/stderr >(wc -l)
        dd if=/dev/sda of=/dev/null bs=1M
        tar tzf a.tgz
        tar -czf - dir
        curl -fsSL -o /dev/null -w '%{http_code}' "$url"
        curl -G --data-urlencode query=up localhost:9090/api/v1/query
        wget -qO- example.com
        reversible:
        ls | tee -a out
        dd if=a of=b
        tar czf a.tgz dir
        tar -xf a.tar
        curl -d a=1 example.com
        curl -sXPUT example.com
        curl -sO example.com/a
        wget example.com
        destructive:
        curl --request delete example.com/a
        irreversible:
        dd if=/dev/zero of=/dev/sda
        unknown:
        dd if=a $rest
        tar -tf a.tar --to-command=sh
        curl -X "$method" example.com
        curl -K config
        curl dict://localhost:6379/flushall
        "#,
    );
}

#[test]
fn reads_what_socat_sends_to_haproxy() {
    check(
        r#"
        read-only:
        echo 'show stat' | socat stdio unix-connect:/run/haproxy/admin.sock
        socat UNIX:admin.sock - <<< 'show info; get weight shop/web1'
        reversible:
        echo 'show stat; set server shop/web1 state drain' | socat - UNIX-CONNECT:admin.sock
        destructive:
        echo 'shutdown sessions server shop/web1' | socat - UNIX-CONNECT:admin.sock
        unknown:
        echo flushall | socat - UNIX-CONNECT:redis.sock
        cat commands | socat - UNIX-CONNECT:admin.sock
        echo "show $(cat more)" | socat - UNIX-CONNECT:admin.sock
        echo 'show stat' | socat - EXEC:sh
        echo 'show stat' | socat - 'UNIX-CONNECT:admin.sock!!CREATE:file'
        echo 'show stat' | socat - "UNIX-CONNECT:$(cat name)"
        "#,
    );
}

#[test]
fn a_version_and_an_abbreviation_are_reads() {
    for line in ["docker --version", "ip a sh", "ip r l"] {
        assert_eq!(
            runbooks_command::Knowledge::default().explain(line).risk(),
            Some(runbooks_command::Risk::ReadOnly),
            "{line}"
        );
    }
}
