% One conditional and one whole printed sweep of JBDC, in Octave or MATLAB.
% Run it in the folder that holds vectors.mat. It writes results.mat.
vectors = load('vectors.mat');

cases = vectors.functions.dictionary_atom.cases;
for n = 1:numel(cases)
  in = cases{n}.inputs;
  w = in.z .* in.s;
  precision = in.prior.lambda_phi + in.lambda_y * sum(w .^ 2);
  results.dictionary_atom{n} = struct( ...
    'mean', in.lambda_y * w * in.r / precision, 'precision', precision);
end

cases = vectors.functions.jbdc_printed_sweep.cases;
for n = 1:numel(cases)
  in = cases{n}.inputs;
  x = in.state; noise = in.noise; prior = in.prior;
  Y = in.data.Y; H = in.data.H; class = in.data.labels + 1;  % The file counts from 0.
  [N, K] = size(x.z); C = size(H, 2);
  for k = 1:K
    w = x.z(:, k) .* x.s(:, k);
    r = Y - (x.z .* x.s) * x.phi + w * x.phi(k, :);
    p = prior.lambda_phi + x.lambda_y * (w' * w);
    x.phi(k, :) = x.lambda_y * w' * r / p + noise.phi(k, :) / sqrt(p);
    w = x.z(:, k) .* x.t(:, k);
    q = H - (x.z .* x.t) * x.psi + w * x.psi(k, :);
    p = prior.lambda_psi + x.lambda_h * (w' * w);
    x.psi(k, :) = x.lambda_h * w' * q / p + noise.psi(k, :) / sqrt(p);
  end
  for i = 1:N
    for k = 1:K
      c = class(i); phi = x.phi(k, :); psi = x.psi(k, :); s = x.s(i, k); t = x.t(i, k);
      x.z(i, k) = 0;
      r = Y(i, :) - (x.z(i, :) .* x.s(i, :)) * x.phi;
      q = H(i, :) - (x.z(i, :) .* x.t(i, :)) * x.psi;
      log_odds = x.logit_pi(c, k) ...
        - x.lambda_y / 2 * (s ^ 2 * (phi * phi') - 2 * s * (phi * r')) ...
        - x.lambda_h / 2 * (t ^ 2 * (psi * psi') - 2 * t * (psi * q'));
      z = noise.z(i, k) < 1 / (1 + exp(-log_odds));
      x.z(i, k) = z;
      p = x.lambda_s(c) + x.lambda_y * z * (phi * phi');
      x.s(i, k) = x.lambda_y * z * (phi * r') / p + noise.s(i, k) / sqrt(p);
      p = x.lambda_t(c) + x.lambda_h * z * (psi * psi');
      x.t(i, k) = x.lambda_h * z * (psi * q') / p + noise.t(i, k) / sqrt(p);
    end
  end
  member = double((1:C)' == class);
  sizes = sum(member, 2); counts = member * x.z;
  x.pi_a = prior.a / K + counts;
  x.pi_b = prior.b * (K - 1) / K + sizes - counts;
  x.logit_pi = noise.logit_pi;
  ry = Y - (x.z .* x.s) * x.phi; rh = H - (x.z .* x.t) * x.psi;
  x.gamma_shapes = [prior.c + [sizes; sizes] * K / 2; prior.e + [numel(Y); numel(H)] / 2];
  rates = [prior.d + [member * sum(x.s .^ 2, 2); member * sum(x.t .^ 2, 2)] / 2; ...
           prior.f + [sum(ry(:) .^ 2); sum(rh(:) .^ 2)] / 2];
  lambdas = noise.gammas(:) ./ rates;
  x.lambda_s = lambdas(1:C); x.lambda_t = lambdas(C + 1:2 * C);
  x.lambda_y = lambdas(end - 1); x.lambda_h = lambdas(end);
  results.jbdc_printed_sweep{n} = x;
end
save('-v7', 'results.mat', '-struct', 'results');
