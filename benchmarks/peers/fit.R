# Fits the speed benchmark's ST3 model, and prints its seconds as JSON.
#
#     Rscript fit.R gamlss|bamlss FILE SEED

arguments <- commandArgs(trailingOnly = TRUE)
package <- arguments[1]
if (!requireNamespace(package, quietly = TRUE)) quit(status = 3)
suppressMessages(library(package, character.only = TRUE))
suppressMessages(library(gamlss.dist)) # bamlss looks the family up by name
set.seed(as.integer(arguments[3]))
firms <- subset(read.csv(arguments[2], stringsAsFactors = TRUE), revenue > 0)
firms <- transform(firms, y = log(revenue), x = log(employees))

seconds <- system.time(
  if (package == "gamlss") {
    fit <- gamlss(
      y ~ pb(x) + random(activity) + legal_form,
      sigma.formula = ~ x + random(activity), nu.formula = ~x, tau.formula = ~x,
      family = ST3, data = firms, control = gamlss.control(n.cyc = 200, trace = FALSE)
    )
  } else {
    formulas <- list(
      y ~ s(x, bs = "ps") + s(activity, bs = "re") + legal_form,
      sigma ~ x + s(activity, bs = "re"), nu ~ x, tau ~ x
    )
    fit <- bamlss(formulas, family = ST3, data = firms, verbose = FALSE)
  }
)[["elapsed"]]

if (package == "gamlss") {
  stopifnot(fit$converged)
  cat(sprintf('\n{"seconds": %f}\n', seconds))
} else {
  ess <- coda::effectiveSize(samples(fit))
  ess <- ess[!grepl("alpha|accepted|edf|logLik|logPost|DIC|^pd$", names(ess))]
  cat(sprintf('\n{"seconds": %f, "min_ess": %f}\n', seconds, min(ess)))
}
