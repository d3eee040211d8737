# derivative-poly: a second-order polynomial on top of a small derivative kernel.
: "${components:=128}" "${static:=polynomial}" "${divide_by:=occupancy}"
system derivative
