<macros>
    <!-- All data is simulated. -->
    <xml name="epicast_chain_tests">
        <tests>
            <test expect_num_outputs="4">
                <param name="sequence" value="chain/ref.tsv" ftype="tabular"/>
                <param name="labels|source" value="kipoi"/>
                <param name="labels|dataset" value="chain/labels.txt" ftype="txt"/>
                <param name="scores" value="chain/scores.tsv" ftype="tabular"/>
                <param name="target" value="CTCF"/>
                <repeat name="known">
                    <param name="assay" value="CTCF"/>
                    <param name="dataset" value="peaks/query.CTCF.narrowPeak.gz" ftype="bed"/>
                </repeat>
                <param name="alt" value="chain/alt.tsv" ftype="tabular"/>
                <output name="chained">
                    <assert_contents>
                        <has_n_lines n="101"/>
                        <has_text_matching expression="836722\t837058\tCTCF\t0\.8324\d*\t0\.686\t0\.9"/>
                    </assert_contents>
                </output>
                <output name="gain"><assert_contents><has_text_matching expression="CTCF\t100\t32\t0\.83"/></assert_contents></output>
                <output name="variants"><assert_contents><has_text_matching expression="\t-0\.1844"/></assert_contents></output>
            </test>
        </tests>
    </xml>
    <!-- This is refused before any request, so that no test here reaches a public service. Downloads are tested in
         tests/galaxy/on_server, against a stand-in for ENCODE's portal. -->
    <xml name="epicast_fetch_tests">
        <tests>
            <test expect_failure="true">
                <param name="source" value="chip-atlas"/>
                <param name="assembly" value="hg38"/>
                <param name="signal" value="true"/>
                <assert_stderr><has_text text="ChIP-Atlas has no p-value signal"/></assert_stderr>
            </test>
        </tests>
    </xml>
    <xml name="epicast_info_tests">
        <tests>
            <test expect_num_outputs="1">
                <param name="file_or_name|source" value="server"/>
                <param name="file_or_name|installed" value="simulated-peaks"/>
                <output name="contents">
                    <assert_contents><has_line line="cells: blood1, blood2, liver1, liver2, skin1"/></assert_contents>
                </output>
            </test>
        </tests>
    </xml>
</macros>
