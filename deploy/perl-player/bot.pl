# A Bullwhip bot that orders up to a fixed level. Each ask is a line of JSON, and so is each answer.
use JSON::PP;
use List::Util qw(max min sum);
$| = 1;    # Without this, the answers would wait in a buffer.

while (my $line = <STDIN>) {
    my $ask      = decode_json($line);
    my @history  = @{ $ask->{view}{history} };
    my $on_order = 12 + sum(map { ($_->{order} // 0) - $_->{arrived} } @history);
    my $order    = 28 - ($history[-1]{inventory} - $history[-1]{backlog} + $on_order);
    print encode_json({ id => $ask->{id}, action => { order => min(500, max(0, $order)) } }), "\n";
}
