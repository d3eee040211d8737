# fisher-rvm: relevance vector machines on the Fisher kernel.
: "${backend:=rvm}"
system fisher
