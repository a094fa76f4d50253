apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: pinset
resources:
  - web.yaml
  - worker.yaml
  # Only for `pinset verify` and `pinset compare`.
  - builder.yaml
images:
  # Set newName to where you pushed each image.
  - {name: pinset, newName: pinset, newTag: 0.1.0}
  - {name: pinset-builder, newName: pinset-builder, newTag: 0.1.0}
configMapGenerator:
  - name: pinset
    literals:
      - PINSET_PUBLIC_URL=https://pinset.example
      - PINSET_SIMULATIONS=1
