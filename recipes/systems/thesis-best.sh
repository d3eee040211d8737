# thesis-best: a derivative and a parametric kernel, combined by maximum-margin kernel learning (Longworth, 2010).
# The derivative kernel has twice the components of the parametric one.
: "${components:=512}"
[[ $components =~ ^[0-9]+$ ]] || fail 2 "components is '$components'; give a whole number."
system combined kernels="derivative@$((2 * components))+parametric@$components"
