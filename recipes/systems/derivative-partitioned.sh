# derivative-partitioned: a small derivative kernel, with each training utterance cut into several examples.
: "${components:=128}" "${partitions:=3}" "${divide_by:=occupancy}"
system derivative parts="$partitions"
