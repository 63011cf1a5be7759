# shellcheck shell=sh disable=SC2154
# Loads the user's schema or dump, and leaves the database that it ends in under the name postgres.
# The caller sets $psql and $host; $file, which is - if the function `print_sql` prints the SQL;
# $is_dump; and $database, if the config chooses one.
export PGCLIENTENCODING=UTF8
first=postgres
rm -f roles log printed
: >roles

manage() { "$psql" --no-psqlrc --quiet --set=ON_ERROR_STOP=1 --dbname=template1 "$@"; }

start_over() {
    manage --set=first="$first" <<'SQL'
select format('drop database %I', datname) from pg_database where not datistemplate \gexec
select format('drop role %I', rolname) from pg_roles
where rolname !~ '^pg_' and rolname <> current_user \gexec
create database :"first";
SQL
    while IFS= read -r role; do
        echo 'create role :"role"' | manage --set=role="$role"
    done <roles
}

# Its arguments are a filter for the SQL. The last line of `printed` is the database that it ended in.
load() {
    rm -f broken
    { print_sql || : >broken; } | "$@" |
        "$psql" --no-psqlrc --quiet --set=ON_ERROR_STOP=1 --dbname="$first" --file="$file" \
            --command='\echo :DBNAME' >printed && [ ! -e broken ]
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
        *) fix= ;;
    esac
    printf '%s\n' "the schema failed: $cause${fix:+. $fix}" >&2
    exit 1
}

# A dump names owners and grantees that a new server lacks. PostgreSQL names one at each try. The
# tries leave out a dump's rows, so they take little time and find a missing extension at once.
if [ -n "$is_dump" ]; then set -- sed '/^COPY .* FROM stdin;$/,/^\\\.$/d'; else set -- cat; fi
until load "$@" 2>log; do
    role=$(sed -n 's/.*ERROR:  role "\(.*\)" does not exist$/\1/p' log)
    if [ -n "$role" ] && ! grep -qxF -- "$role" roles; then
        printf '%s\n' "$role" >>roles
    elif [ "$first" = postgres ] && grep -qE '"postgres" already exists|currently open database' log; then
        first=teecost
    else
        fail
    fi
    start_over
done
if [ -n "$is_dump" ]; then
    start_over
    load cat 2>log || fail
fi

manage --set=kept="${database:-$(tail -n 1 printed)}" 2>log <<'SQL' || fail
select format('drop database %I', datname) from pg_database
where not datistemplate and datname <> :'kept' \gexec
select format('alter database %I rename to postgres', :'kept') where :'kept' <> 'postgres' \gexec
SQL
