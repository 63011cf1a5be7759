# shellcheck shell=sh disable=SC2154
# Loads the user's schema or dump, and leaves its database under the name postgres.
# The caller sets $psql and $host; $file, which is - if the function `print_sql` prints the SQL for
# the filter `adapt`; $is_dump; and $database and $role, if the config chooses them.
export PGCLIENTENCODING=UTF8
first=postgres
rm -f missing log printed
: >missing

ask() { "$psql" --no-psqlrc --quiet --no-align --tuples-only --set=ON_ERROR_STOP=1 "$@"; }
manage() { ask --dbname=template1 "$@"; }
refuse() {
    printf '%s\n' "$1" >&2
    exit 1
}

start_over() {
    manage --set=first="$first" <<'SQL'
select format('drop database %I', datname) from pg_database where not datistemplate \gexec
select format('drop role %I', rolname) from pg_roles
where rolname !~ '^pg_' and rolname <> current_user \gexec
create database :"first";
SQL
    while read -r kind name; do
        echo "create $kind :\"name\"" | ask --dbname="$first" --set=name="$name" 2>/dev/null
    done <missing
}

# The seed gives every host the same random rows.
# Its arguments are a filter for the SQL. The last line of `printed` is the database that it ended in.
load() {
    rm -f broken
    { print_sql || : >broken; } | adapt | "$@" |
        "$psql" --no-psqlrc --quiet --set=ON_ERROR_STOP=1 --dbname="$first" \
            --command='select setseed(0)' --file="$file" --command='\echo :DBNAME' >printed && [ ! -e broken ]
}

fail() {
    cause=$(grep -m 1 -E -o '(ERROR|error|gzip):.*' log || tail -n 2 log)
    case $cause in
        *'extension "'*' is not available'* | *'extension control file'*)
            fix="Install that extension for the PostgreSQL of host $host" ;;
        *'invalid '*'locale name'*)
            fix="Add it on host $host, as with: sudo localedef -i en_US -f UTF-8 en_US.UTF-8" ;;
        *'unsupported version'* | *'unrecognized configuration parameter'*)
            fix="Give host $host a PostgreSQL as new as the one that made the dump" ;;
        *'does not match locale'*) fix="Give that database a locale, or add \`locale: C\`" ;;
        *'WITH OIDS'*) fix="Remove the line 'SET default_with_oids = true;', and each WITH OIDS" ;;
        *'end of file'* | *'input file is too short'*) fix="It is cut short, so dump or copy it again" ;;
        *'does not exist') fix="Create that first, in a schema that then includes this file by \\ir" ;;
        *) fix= ;;
    esac
    ! grep -q teecost-connects-to-no-other-server log ||
        fix="The measured server connects to no other, so remove what needs one"
    refuse "the schema failed: $cause${fix:+. $fix}"
}

# Sets $kept to the database to measure: the one that the config names, or the only one with tables.
choose() {
    : >filled
    manage --command='select datname from pg_database where not datistemplate order by 1' >all
    while IFS= read -r name; do
        tables=$(PGDATABASE=$name ask --command="select count(*) from pg_class where oid >= 16384" </dev/null)
        [ "$tables" = 0 ] || printf '%s\n' "$name" >>filled
    done <all
    names=$(paste -s -d , filled | sed 's/,/, /g')
    if [ -n "$database" ]; then
        grep -qxF -- "$database" all ||
            refuse "the schema has no database '$database'. Remove \`database:\`, or choose from: $names"
    elif [ "$(wc -l <filled)" -gt 1 ]; then
        refuse "the schema has several databases. Add \`database:\` with one of them: $names"
    fi
    kept=${database:-$(cat filled)}
    kept=${kept:-$(tail -n 1 printed)}
    # libpq is kept from connecting. These have ways of their own.
    remote=$(PGDATABASE=$kept ask --command="select string_agg(extname::text, ', ') from pg_extension
        where extname ~ '^(http|pg_net|wrappers|multicorn|.*_fdw)$' and extname !~ '^(postgres|file)_'")
    [ -z "$remote" ] || refuse "the schema could connect to other servers by $remote. Dump it without"
}

# A dump names roles, schemas and publications that a new server lacks. PostgreSQL names one at each
# try. The tries leave out a dump's rows, so they take little time and find any other fault at once.
if [ -n "$is_dump" ]; then
    set -- sed '/^COPY .* FROM stdin;$/,/^\\\.$/d; /^REFRESH MATERIALIZED VIEW /d'
else
    set -- cat
fi
until load "$@" 2>log; do
    absent=$(sed -n 's/.*ERROR:  \(role\|schema\|publication\) "\(.*\)" does not exist$/\1 \2/p' log)
    if [ -n "$absent" ] && ! grep -qxF -- "$absent" missing; then
        printf '%s\n' "$absent" >>missing
    elif [ "$first" = postgres ] && grep -qE '"postgres" already exists|currently open database' log; then
        first=teecost
    else
        fail
    fi
    start_over
done
choose
if [ -n "$is_dump" ]; then
    start_over
    load cat 2>log || fail
fi

manage --set=kept="$kept" 2>log <<'SQL' || fail
select format('drop database %I', datname) from pg_database
where not datistemplate and datname <> :'kept' \gexec
select format('alter database %I rename to postgres', :'kept') where :'kept' <> 'postgres' \gexec
SQL

# The SQL logs in as the role, so that the role's own settings hold too.
if [ -n "$role" ]; then
    manage --command="select rolname from pg_roles where rolname !~ '^pg_' order by 1" >roles
    grep -qxF -- "$role" roles ||
        refuse "the schema has no role '$role'. Choose from: $(paste -s -d , roles | sed 's/,/, /g')"
    manage --set=role="$role" 2>log <<'SQL' || fail
\set secret `printf %s "$PGPASSWORD"`
set password_encryption = 'scram-sha-256';
alter role :"role" login connection limit -1 valid until 'infinity' password :'secret';
grant connect on database postgres to :"role";
SQL
fi
