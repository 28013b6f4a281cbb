1;  % A script, though it begins with functions.

function mu = draw_mean (mu, variance, y)
  precision = 1 + numel (y) / variance;
  mu = sum (y) / variance / precision + randn () / sqrt (precision);
end

function variance = draw_variance (mu, variance, y)
  variance = (2 + sumsq (y - mu) / 2) / randg (3 + numel (y) / 2);
end

randn ("state", 1);
randg ("state", 2);
% A request is a line: the step's name, the mean, the variance, and the data.
while (true)
  [name, numbers] = strtok (input ("", "s"));
  if (strcmp (name, "stop"))
    exit (0);
  end
  x = sscanf (numbers, "%f");
  printf ("%.17g\n", feval (name, x(1), x(2), x(3:end)));
  fflush (stdout);
end
