# fisher-nap: the Fisher kernel without the directions in which a speaker's sessions differ most.
: "${compensation:=nap}" "${nap_rank:=32}"
system fisher
