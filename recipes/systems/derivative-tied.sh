# derivative-tied: one SVM for all the models, on derivatives signed by each model's shift from the UBM.
: "${components:=128}" "${tied:=50}" "${signed:=true}" "${divide_by:=occupancy}"
system derivative
