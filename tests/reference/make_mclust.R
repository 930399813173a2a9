# Writes mclust.json: mclust's tightly converged fits from fixed starts, and the generated data that they are fits of.
# Run `Rscript tests/reference/make_mclust.R` from the repository's root. It needs mclust and jsonlite.
suppressMessages(library(mclust))
set.seed(1)

clusters <- function(sizes, d, spread) {
  draw <- function(n) {
    shape <- diag(runif(d, 0.5, 1.5), d) + matrix(rnorm(d * d, sd = 0.3), d)
    sweep(matrix(rnorm(n * d), n) %*% shape, 2, rnorm(d, sd = spread), "+")
  }
  list(rows = round(do.call(rbind, lapply(sizes, draw)), 5), classes = rep(seq_along(sizes), sizes))
}
with_outliers <- function(set, n, turn) {
  d <- ncol(set$rows)
  rows <- rbind(set$rows, matrix(runif(n * d, -15, 15), n)) %*% turn
  list(rows = round(rows, 5), classes = c(set$classes, rep(0, n)))
}
penguins <- na.omit(read.csv("examples/penguins.csv"))
sets <- list(
  penguins = list(rows = unname(as.matrix(penguins[1:4])), classes = as.integer(factor(penguins$label))),
  overlapping = clusters(c(120, 80, 50), 2, 2),
  wide = clusters(c(90, 60), 6, 1),
  line = clusters(c(120, 80, 60), 1, 4),
  upright_noise = with_outliers(clusters(c(100, 70), 2, 4), 30, diag(2)),
  tilted_noise = with_outliers(clusters(c(100, 70), 2, 4), 30, matrix(c(1, 0.6, 0.9, 1), 2)),
  line_noise = with_outliers(clusters(c(100, 70), 1, 4), 30, diag(1))
)
tight <- emControl(tol = c(1e-13, 1e-13), itmax = c(1e5, 1e5))

describe <- function(parameters, d, k) {
  sigma <- if (d == 1) array(parameters$variance$sigmasq, c(1, 1, k)) else parameters$variance$sigma
  list(weights = parameters$pro[1:k], means = t(matrix(parameters$mean, d)), covariances = aperm(sigma, 3:1))
}

# The start has the classes' means and their pooled variances, so that it lies in the family.
run <- function(name, family, variant) {
  rows <- sets[[name]]$rows
  classes <- sets[[name]]$classes
  d <- ncol(rows)
  k <- max(classes)
  simple <- if (d == 1) "E" else if (family %in% c("EII", "VII")) "EII" else "EEI"
  first <- mstep(rows[classes > 0, ], simple, unmap(classes[classes > 0]))$parameters
  start <- describe(first, d, k)
  if (variant == "noise") {
    first$Vinv <- hypvol(drop(rows), reciprocal = TRUE)
    first$pro <- c(0.95 * first$pro, 0.05)
  }
  z <- estep(drop(rows), simple, first)$z
  prior <- if (variant == "prior") priorControl()
  fit <- me(drop(rows), family, z, prior = prior, control = tight, Vinv = first$Vinv)
  list(
    data = name, family = family, variant = variant, start = start, fit = describe(fit$parameters, d, k),
    loglik = fit$loglik, n_params = nMclustParams(family, d, k, noise = variant == "noise"),
    volume = if (variant == "noise") 1 / first$Vinv
  )
}

cases <- list()
for (name in names(sets)) {
  families <- if (ncol(sets[[name]]$rows) == 1) c("E", "V") else mclust.options("emModelNames")
  for (family in families) {
    has_prior <- !family %in% c("VEE", "EVE", "VVE", "EVV")
    for (variant in if (grepl("noise", name)) "noise" else c("plain", if (has_prior) "prior")) {
      cases[[length(cases) + 1]] <- run(name, family, variant)
    }
  }
}

# On the penguins, mclust's prior empties a component in three diagonal families.
cases <- Filter(function(case) !is.na(case$loglik), cases)

json <- function(value) jsonlite::toJSON(value, auto_unbox = TRUE, digits = I(10), null = "null")
lines <- function(items) paste(items, collapse = ",\n")
data <- sprintf('"%s": %s', names(sets), sapply(sets, function(set) json(set$rows)))
text <- '{"mclust": "%s",\n"data": {\n%s\n},\n"cases": [\n%s\n]}'
writeLines(
  sprintf(text, as.character(packageVersion("mclust")), lines(data), lines(sapply(cases, json))),
  "tests/reference/mclust.json"
)
