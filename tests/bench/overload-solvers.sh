# Ten times the jobs in overload, for the online policies of the shapes share, elastic and plan.
# shellcheck source=../support/overload.bash
source "$ROOT/tests/support/overload.bash"

for policy in $(simulate --list-policies |
    awk -F, '$2 ~ /^(share|elastic|plan)$/ && $3 !~ /whole-trace/ { print $1 }'); do
    measure "$policy" --policy "$policy"
done
